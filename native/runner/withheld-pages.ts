/**
 * Tells which pages of its mapped files a recovery has touched, so that the others need not be decided. No call shows
 * that. But a hole in a tmpfs file gets a page at the first touch, even a reading one, and the file's count of blocks
 * tells. So the pages in doubt are left as holes. A run that touches none of them would have gone the same way whatever
 * they held. One that does has seen zeros, and is void: it runs again with those pages in place.
 */
import * as fs from 'node:fs';
import type { Effect } from '../../faults/disk/effects.ts';
import { PAGE, type Inode, type View } from '../../faults/disk/view.ts';
import { CHUNK, realPath } from '../real-folder.ts';
import { chunksOf, isZeros } from './file-content.ts';
import type { MappedFiles } from './mapped-files.ts';
import { writeFully, type Mirror } from './mirror.ts';

const TMPFS = 0x01021994;
/** Nearly every recovery reads a file's header, and to find that out would cost a run each time. */
const HEADER_PAGES = 2;

export interface FilePage {
  readonly inode: Inode;
  readonly page: number;
}

export function keyOfPage({ inode, page }: FilePage): string {
  return `${inode.id} ${page}`;
}

interface HoledFile {
  readonly inode: Inode;
  readonly descriptor: number;
  readonly pages: ReadonlySet<number>;
  readonly blocks: number;
}

export class WithheldPages {
  /** Whether the holes have been filled, so that a later touch would go unseen. */
  isSpent = false;
  readonly #view: View;
  readonly #files = new Map<number, HoledFile>();
  readonly #touched = new Map<string, FilePage>();

  /** The mirror holds the view. `supplied` has the keys of the pages to leave in place. */
  constructor(view: View, mirror: Mirror, mapped: MappedFiles, supplied: ReadonlySet<string>) {
    this.#view = view;
    if (mapped.ids.size === 0 || !isTmpfs(mirror.folder)) return;
    for (const id of mapped.ids) {
      const { inode, path } = mirror.placed.get(id) ?? {};
      if (inode?.kind !== 'file' || !path || (view.attribute(inode, 'mode') & 0o600) !== 0o600) continue;
      const isWithheld = (page: number): boolean =>
        page >= HEADER_PAGES && page * PAGE < view.size(inode) && !supplied.has(keyOfPage({ inode, page }));
      const pages = mapped.doubtfulPages(id).filter(isWithheld);
      if (pages.length > 0) this.#files.set(id, this.#punch(inode, path, pages));
    }
  }

  get isEmpty(): boolean {
    return this.#files.size === 0;
  }

  pagesOf(file: Inode): ReadonlySet<number> | undefined {
    return this.#files.get(file.id)?.pages;
  }

  /** Asks the disk for all of a file but its holes. */
  readOthers(disk: View, file: Inode): void {
    const size = disk.size(file);
    let start = 0;
    for (const page of [...(this.pagesOf(file) ?? []), Math.ceil(size / PAGE)]) {
      const end = Math.min(page * PAGE, size);
      if (start < end) disk.read(file, start, end - start);
      start = (page + 1) * PAGE;
    }
  }

  /** A call has read these bytes, which fills no hole. */
  wasRead(inode: Inode, offset: number, length: number): void {
    for (const page of this.pagesOf(inode) ?? []) {
      if (page * PAGE < offset + length && (page + 1) * PAGE > offset) this.#touch(inode, page);
    }
  }

  /** The holes that the run has touched so far. To see which those are, it may have to fill them all. */
  touched(effects: readonly Effect[]): FilePage[] {
    for (const effect of effects) {
      // A truncation takes the evidence with it.
      if (effect.type === 'resize' && effect.size < effect.sizeBefore)
        this.wasRead(effect.inode, effect.size, Infinity);
    }
    for (const file of this.#files.values()) {
      if (fs.fstatSync(file.descriptor).blocks === file.blocks && !effects.some((effect) => isResizeOf(file, effect)))
        continue;
      this.isSpent = true;
      for (const page of file.pages) {
        const { blocks } = fs.fstatSync(file.descriptor);
        this.#rewriteByte(file, page);
        if (fs.fstatSync(file.descriptor).blocks === blocks) this.#touch(file.inode, page);
      }
    }
    return [...this.#touched.values()].sort((a, b) => a.inode.id - b.inode.id || a.page - b.page);
  }

  /** Puts the pages in place under a run that has touched none of them. */
  supply(): void {
    for (const { inode, descriptor, pages } of this.#files.values()) {
      const { atimeMs, mtimeMs } = fs.fstatSync(descriptor);
      for (const page of pages) writeFully(descriptor, readPage(this.#view, { inode, page }), page * PAGE);
      fs.futimesSync(descriptor, atimeMs / 1000, mtimeMs / 1000);
    }
    this.close();
  }

  close(): void {
    for (const { descriptor } of this.#files.values()) fs.closeSync(descriptor);
    this.#files.clear();
  }

  #touch(inode: Inode, page: number): void {
    this.#touched.set(keyOfPage({ inode, page }), { inode, page });
  }

  #rewriteByte({ descriptor }: HoledFile, page: number): void {
    const byte = Buffer.alloc(1);
    fs.writeSync(descriptor, byte, 0, fs.readSync(descriptor, byte, 0, 1, page * PAGE), page * PAGE);
  }

  /** Node cannot punch a hole, so the file is cut off at the first one and the rest is written again. */
  #punch(inode: Inode, path: string, inOrder: readonly number[]): HoledFile {
    const pages = new Set(inOrder);
    const from = (inOrder[0] ?? 0) * PAGE;
    const descriptor = fs.openSync(realPath(path), 'r+');
    const { size, atimeMs, mtimeMs } = fs.fstatSync(descriptor);
    fs.ftruncateSync(descriptor, from);
    fs.ftruncateSync(descriptor, size);
    for (const [index, chunk] of chunksOf(this.#view, inode).entries()) {
      if ((index + 1) * CHUNK <= from || isZeros(chunk)) continue;
      for (let start = Math.max(0, from - index * CHUNK); start < chunk.length; start += PAGE) {
        const offset = index * CHUNK + start;
        if (!pages.has(offset / PAGE)) writeFully(descriptor, chunk.subarray(start, start + PAGE), offset);
      }
    }
    fs.futimesSync(descriptor, atimeMs / 1000, mtimeMs / 1000);
    return { inode, descriptor, pages, blocks: fs.fstatSync(descriptor).blocks };
  }
}

/** As much of the page as the file has. */
export function readPage(view: View, { inode, page }: FilePage): Buffer {
  return view.read(inode, page * PAGE, Math.max(0, Math.min(PAGE, view.size(inode) - page * PAGE)));
}

function isTmpfs(folder: string): boolean {
  const { type, bsize } = fs.statfsSync(realPath(folder));
  return type === TMPFS && bsize === PAGE;
}

/** It may have freed as many blocks as were touched. */
function isResizeOf({ inode }: HoledFile, effect: Effect): boolean {
  return effect.type === 'resize' && effect.inode.id === inode.id && effect.size < effect.sizeBefore;
}
