/**
 * A crash may leave each page of a file at any version that it has had since it was last written out, and the file at
 * any size that it has had since it was last flushed. This keeps those versions, each with its position in the log,
 * and the flushes that rule the older ones out.
 */
import { present } from '../../base/invariant.ts';
import type { ByteRange, FlushEffect, WriteEffect } from './effects.ts';
import { isHole } from './holes.ts';
import { clip, overlay, type Piece } from './pieces.ts';
import { between, indexBefore, lastBefore, type Version } from './versions.ts';
import { PAGE, type Inode, type View } from './view.ts';

interface PageVersion extends Version {
  readonly pieces: readonly Piece[];
}

/** A flush that ended at `at`, and keeps what came before `covers`. */
interface FlushVersion extends Version {
  readonly covers: number;
}

export interface Page {
  readonly versions: PageVersion[];
  /** The flushes that wrote this page out. */
  readonly written: FlushVersion[];
  /** The flushes that failed while it was dirty. Linux marks it clean all the same. */
  readonly abandoned: Version[];
}

export interface SizeVersion extends Version {
  readonly size: number;
  /** Where the new bytes begin, if a write made the file grow. */
  readonly appendedFrom?: number;
}

const NO_PIECES: readonly Piece[] = [];

/** Every size and every version of each page that one file has had in one log. */
export class FileRecord {
  readonly inode: Inode;
  readonly firstSize: number;
  /** Every write and truncation. */
  readonly changes: Version[] = [];
  readonly sizes: SizeVersion[] = [];
  /** How much of the content from before this log is left, each time a truncation takes more of it. */
  readonly #inherited: SizeVersion[] = [];
  /** The truncations, and the writes that left a hole: which bytes came or went without being written. */
  readonly gaps: (Version & ByteRange)[] = [];
  readonly pages: Map<number, Page> = new Map();
  /** Successful flushes of the whole file. */
  readonly #flushes: FlushVersion[] = [];
  /** Successful flushes that kept the size. */
  readonly #sizeFlushes: FlushVersion[] = [];
  /** Flushes of a range that ends inside the file: the size is at least that end afterwards. */
  readonly leastSizes: SizeVersion[] = [];
  /** Whether any flush failed. */
  damaged = false;

  readonly #dirty = new Map<number, Page>();

  constructor(inode: Inode, firstSize: number) {
    this.inode = inode;
    this.firstSize = firstSize;
  }

  sizeAt(cut: number): number {
    return lastBefore(this.sizes, cut)?.size ?? this.firstSize;
  }

  write(at: number, { offset, bytes, sizeBefore }: WriteEffect): void {
    const end = offset + bytes.length;
    this.changes.push({ at });
    if (offset > sizeBefore) this.gaps.push({ at, start: sizeBefore, end: offset });
    if (end > sizeBefore) this.sizes.push({ at, size: end, appendedFrom: Math.max(offset, sizeBefore) });
    for (let number = Math.floor(offset / PAGE); number * PAGE < end; number++) {
      let page = this.pages.get(number);
      if (!page) this.pages.set(number, (page = { versions: [], written: [], abandoned: [] }));
      const start = Math.max(offset, number * PAGE);
      const piece = { start, end: Math.min(end, (number + 1) * PAGE), bytes, origin: offset };
      page.versions.push({ at, pieces: overlay(page.versions.at(-1)?.pieces ?? NO_PIECES, piece) });
      this.#dirty.set(number, page);
    }
  }

  resize(at: number, size: number): void {
    const before = this.sizeAt(at);
    this.gaps.push({ at, start: Math.min(size, before), end: Math.max(size, before) });
    this.changes.push({ at });
    this.sizes.push({ at, size });
    if (size >= before) return;
    if (size < this.#inheritedAt(at)) this.#inherited.push({ at, size });
    for (const [number, page] of this.pages) {
      const { pieces } = latestVersion(page);
      if ((pieces.at(-1)?.end ?? 0) <= size) continue;
      page.versions.push({ at, pieces: clip(pieces, size) });
      this.#dirty.set(number, page);
    }
  }

  flush(at: number, { range, outcome, overlapped }: FlushEffect): void {
    const covers = at - overlapped;
    // Flushes that overlap can end in any order, and the later one takes nothing back.
    const note = (flushes: FlushVersion[]): number =>
      flushes.push({ at, covers: Math.max(covers, coveredAt(flushes, at)) });
    for (const [number, page] of this.#dirty) {
      if (range && (number * PAGE >= range.end || (number + 1) * PAGE <= range.start)) continue;
      const wasDirty = (lastBefore(page.versions, covers)?.at ?? -1) > (page.abandoned.at(-1)?.at ?? -1);
      if (outcome !== 'done') page.abandoned.push({ at });
      else if (wasDirty) note(page.written);
      if (outcome !== 'done' || latestVersion(page).at < covers) this.#dirty.delete(number);
    }
    if (outcome !== 'done') this.damaged = true;
    else if (range && range.end < this.sizeAt(at)) this.leastSizes.push({ at, size: range.end });
    else note(this.#sizeFlushes);
    if (outcome === 'done' && !range) note(this.#flushes);
  }

  /** Whether all that was written before the cut is surely on the disk. */
  isClean(cut: number): boolean {
    return !this.damaged && (lastBefore(this.changes, cut)?.at ?? -1) < coveredAt(this.#flushes, cut);
  }

  /** The latest cut, up to `cut`, whose size is surely on the disk. */
  durableSizeCut(cut: number): number {
    return coveredAt(this.#sizeFlushes, cut);
  }

  dirtyPages(): number[] {
    return [...this.#dirty.keys()];
  }

  /** The latest cut, up to `cut`, whose content of this page is surely on the disk. */
  durableCut(number: number, cut: number): number {
    const page = this.pages.get(number);
    const written = page ? coveredAt(page.written, cut) : 0;
    const firstUnwritten = page?.versions[indexBefore(page.versions, written) + 1]?.at ?? cut;
    return Math.max(written, coveredAt(this.#flushes, Math.min(firstUnwritten, cut)));
  }

  /** Whether, at the cut, the page looks clean although its last version was never written. */
  isAbandoned(number: number, cut: number): boolean {
    const page = this.pages.get(number);
    const failure = page && lastBefore(page.abandoned, cut);
    if (!page || !failure) return false;
    return present(lastBefore(page.versions, cut), 'an abandoned page was written').at < failure.at;
  }

  /** Whether, at the cut, nothing had been written to the page since it last lay beyond the end of the file. */
  isHole(base: View, cut: number, number: number): boolean {
    const versions = this.pages.get(number)?.versions ?? [];
    if (lastBefore(versions, cut)?.pieces.length) return false;
    // A truncation inside the page can take all its bytes, and leave its block.
    const written = versions.findLast(({ at, pieces }) => at < cut && pieces.length > 0);
    if (written) return between(this.sizes, written.at, cut).some(({ size }) => size <= number * PAGE);
    return number * PAGE >= this.#inheritedAt(cut) || isHole(base, this.inode, number);
  }

  /** What the page cache held at the cut, padded with zeros. `base` supplies what this log did not write. */
  read(base: View, cut: number, offset: number, length: number): Buffer {
    const end = offset + length;
    const inherited = this.#inheritedAt(cut);
    let result: Buffer | undefined;
    let filled = offset;
    for (let number = Math.floor(offset / PAGE); number * PAGE < end; number++) {
      const page = this.pages.get(number);
      for (const piece of (page && lastBefore(page.versions, cut)?.pieces) ?? NO_PIECES) {
        const from = Math.max(piece.start, offset);
        const to = Math.min(piece.end, end);
        if (from >= to) continue;
        if (to - from === length) return piece.bytes.subarray(from - piece.origin, to - piece.origin);
        result ??= Buffer.alloc(length);
        this.#inherit(base, result, offset, filled, Math.min(from, inherited));
        piece.bytes.copy(result, from - offset, from - piece.origin, to - piece.origin);
        filled = to;
      }
    }
    if (!result && end <= inherited) return base.read(this.inode, offset, length);
    result ??= Buffer.alloc(length);
    this.#inherit(base, result, offset, filled, Math.min(end, inherited));
    return result;
  }

  #inherit(base: View, target: Buffer, origin: number, start: number, end: number): void {
    if (start < end) target.set(base.read(this.inode, start, end - start), start - origin);
  }

  #inheritedAt(cut: number): number {
    return lastBefore(this.#inherited, cut)?.size ?? this.firstSize;
  }
}

function latestVersion({ versions }: Page): PageVersion {
  return present(versions.at(-1), 'a page is recorded when it is first written');
}

function coveredAt(flushes: readonly FlushVersion[], cut: number): number {
  return lastBefore(flushes, cut)?.covers ?? 0;
}
