/**
 * Keeps a real folder equal to one view after another, and touches only what differs. It gives each file and directory
 * the view's time, which is never the present. So one whose times are still as they were left has not been changed, and
 * need not even be read.
 */
import * as fs from 'node:fs';
import { present } from '../../base/invariant.ts';
import type { Inode, View } from '../../faults/disk/view.ts';
import { byteString, CHUNK, entriesOf, realPath, remove } from '../real-folder.ts';
import type { EntryOrder } from './entry-order.ts';
import { chunksOf, isZeros } from './file-content.ts';

export type Repoint = (target: string) => string;

/** How an update left a real file or directory. */
interface Left {
  readonly inode: Inode;
  stats: fs.Stats;
  readonly chunks?: readonly Buffer[];
  readonly names?: readonly string[];
}

/** One update. */
interface Pass {
  readonly view: View;
  /** By path. */
  readonly before: ReadonlyMap<string, Left>;
  readonly mapped: ReadonlySet<number>;
}

const NONE: ReadonlySet<number> = new Set();
const sharedChunk = Buffer.allocUnsafe(CHUNK);

/** All paths are byte strings. */
export class Mirror {
  readonly folder: string;
  /** By inode id: each file, and the first real name that the last update gave it. */
  readonly placed: Map<number, { readonly inode: Inode; readonly path: string }> = new Map();
  readonly #order: EntryOrder | undefined;
  readonly #repoint: Repoint;
  #left = new Map<string, Left>();

  constructor(folder: string, order?: EntryOrder, repoint: Repoint = (target) => target) {
    this.folder = byteString(folder);
    this.#order = order;
    this.#repoint = repoint;
  }

  /** Makes the folder hold a directory of the view. A store need not change the times of a `mapped` inode's file. */
  update(view: View, directory: Inode, mapped: ReadonlySet<number> = NONE): void {
    const pass = { view, before: this.#left, mapped };
    this.#left = new Map();
    this.placed.clear();
    this.#directory(pass, directory, this.folder, fs.statSync(realPath(this.folder)), []);
  }

  /** Whether a real file is as the last update left it, and the view still holds just that. */
  isUnchanged(view: View, inode: Inode, path: string, found: fs.Stats, mapped: ReadonlySet<number>): boolean {
    return untouched({ before: this.#left, mapped }, path, found)?.chunks === chunksOf(view, inode);
  }

  /** Has every directory list its names in order. */
  sort(): void {
    this.#order?.sortTree(this.folder);
  }

  #directory(pass: Pass, inode: Inode, path: string, found: fs.Stats, above: readonly number[]): void {
    const { view } = pass;
    const real = realPath(path);
    // Renames that survive independently can leave a directory inside itself.
    const names = above.includes(inode.id) ? [] : view.list(inode);
    const known = untouched(pass, path, found)?.names;
    const isLocked = (found.mode & 0o700) !== 0o700;
    if (isLocked) fs.chmodSync(real, (found.mode & 0o7777) | 0o700);

    const extra = new Set(known ?? entriesOf(path));
    const existing = new Set(names.filter((name) => extra.delete(name)));
    for (const name of extra) remove(`${path}/${name}`);
    let isChanged = !known || extra.size > 0;
    const within = [...above, inode.id];
    for (const name of names) {
      const child = `${path}/${name}`;
      const stats = existing.has(name) ? fs.lstatSync(realPath(child)) : undefined;
      const isKept = this.#entry(
        pass,
        present(view.lookup(inode, name), 'a listed name is there'),
        child,
        stats,
        within,
      );
      isChanged ||= !isKept;
    }
    if (isChanged && this.#order?.sort(path)) for (const name of names) this.#lookAgain(`${path}/${name}`);

    const mode = view.attribute(inode, 'mode');
    if (isLocked || (found.mode & 0o7777) !== mode) fs.chmodSync(real, mode);
    const isAsFound = !isChanged && !isLocked && hasAttributes(view, inode, found);
    if (!isAsFound) fs.utimesSync(real, ...timesOf(view, inode));
    this.#left.set(path, { inode, stats: isAsFound ? found : fs.statSync(real), names });
  }

  /** Gives whether the name was left as it was. */
  #entry(pass: Pass, inode: Inode, path: string, found: fs.Stats | undefined, above: readonly number[]): boolean {
    const real = realPath(path);
    if (inode.kind === 'directory' && found?.isDirectory()) {
      this.#directory(pass, inode, path, found, above);
      return true;
    }
    const first = this.placed.get(inode.id);
    if (inode.kind !== 'directory' && !first) this.placed.set(inode.id, { inode, path });
    if (inode.kind === 'file' && !first && found?.isFile() && found.nlink === 1) {
      this.#file(pass, inode, path, found);
      return true;
    }
    if (found) remove(path, found);
    if (first) fs.linkSync(realPath(first.path), real);
    else if (inode.kind === 'file') this.#file(pass, inode, path, undefined);
    else if (inode.kind === 'symlink') {
      fs.symlinkSync(realPath(this.#repoint(present(inode.target, 'a symbolic link has a target'))), real);
    } else {
      fs.mkdirSync(real);
      this.#directory(pass, inode, path, fs.statSync(real), above);
    }
    return false;
  }

  #file(pass: Pass, inode: Inode, path: string, found: fs.Stats | undefined): void {
    const { view } = pass;
    const chunks = chunksOf(view, inode);
    const size = view.size(inode);
    const known = found ? untouched(pass, path, found)?.chunks : [];
    const isKnownSame = (chunk: Buffer, index: number): boolean =>
      chunk === known?.[index] || !!known?.[index]?.equals(chunk);
    if (found?.size === size && (chunks === known || chunks.every(isKnownSame)) && hasAttributes(view, inode, found)) {
      this.#left.set(path, { inode, stats: found, chunks });
      return;
    }
    if (found && (found.mode & 0o600) !== 0o600) fs.chmodSync(realPath(path), 0o600);
    const descriptor = fs.openSync(realPath(path), found ? 'r+' : 'wx');
    try {
      const sizeFound = found?.size ?? 0;
      if (sizeFound !== size) fs.ftruncateSync(descriptor, size);
      for (const [index, chunk] of chunks.entries()) {
        const offset = index * CHUNK;
        // What is not written stays a hole.
        const isRight =
          offset >= sizeFound ? isZeros(chunk) : known ? isKnownSame(chunk, index) : holds(descriptor, chunk, offset);
        if (!isRight) writeFully(descriptor, chunk, offset);
      }
      const mode = view.attribute(inode, 'mode');
      if (!found || (found.mode & 0o7777) !== mode || (mode & 0o7600) !== 0o600) fs.fchmodSync(descriptor, mode);
      fs.futimesSync(descriptor, ...timesOf(view, inode));
      this.#left.set(path, { inode, stats: fs.fstatSync(descriptor), chunks });
    } finally {
      fs.closeSync(descriptor);
    }
  }

  #lookAgain(path: string): void {
    const left = this.#left.get(path);
    if (left) left.stats = fs.lstatSync(realPath(path));
  }
}

/** How the last update left the path, if nothing has happened to it since. */
function untouched({ before, mapped }: Omit<Pass, 'view'>, path: string, found: fs.Stats): Left | undefined {
  const left = before.get(path);
  if (!left || mapped.has(left.inode.id)) return undefined;
  const { ino, size, mtimeMs, ctimeMs } = left.stats;
  return ino === found.ino && size === found.size && mtimeMs === found.mtimeMs && ctimeMs === found.ctimeMs
    ? left
    : undefined;
}

function hasAttributes(view: View, inode: Inode, { mode, mtimeMs }: fs.Stats): boolean {
  return (
    (mode & 0o7777) === view.attribute(inode, 'mode') && Math.abs(mtimeMs - view.attribute(inode, 'mtime')) <= 0.01
  );
}

function timesOf(view: View, inode: Inode): [number, number] {
  return [view.attribute(inode, 'atime') / 1000, view.attribute(inode, 'mtime') / 1000];
}

function holds(descriptor: number, chunk: Buffer, offset: number): boolean {
  return chunk.equals(sharedChunk.subarray(0, fs.readSync(descriptor, sharedChunk, 0, chunk.length, offset)));
}

export function writeFully(descriptor: number, bytes: Buffer, offset: number): void {
  for (let done = 0; done < bytes.length;) done += fs.writeSync(descriptor, bytes, done, undefined, offset + done);
}
