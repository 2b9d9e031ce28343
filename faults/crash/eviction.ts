/**
 * A page whose flush failed looks clean, so the kernel may evict it at any time. A program that has read it from the
 * cache, and built on it, finds the disk's older bytes there at its next start.
 */
import { hash } from 'node:crypto';
import type { FileRecord } from '../disk/file-record.ts';
import { LogView } from '../disk/log-view.ts';
import { Log } from '../disk/log.ts';
import { PAGE, type Inode, type View } from '../disk/view.ts';

export interface AbandonedPage {
  readonly inode: Inode;
  readonly offset: number;
  /** What the disk holds. */
  readonly bytes: Buffer;
}

const NO_EFFECTS = new Log(Infinity);

/** The pages that are only in the cache at a view's cut. */
export function abandonedPagesOf({ base, log, cut }: LogView): AbandonedPage[] {
  const pages: AbandonedPage[] = [];
  // A store through a mapping shows only where it changes bytes, so a retry would never be seen to make its page dirty.
  const isStoredTo = ({ changes }: FileRecord): boolean => changes.some(({ at }) => log.effects[at]?.call === 'store');
  for (const record of log.files.values()) {
    if (!record.damaged || isStoredTo(record)) continue;
    for (const number of record.pages.keys()) {
      if (!record.isAbandoned(number, cut)) continue;
      const offset = number * PAGE;
      pages.push({
        inode: record.inode,
        offset,
        bytes: record.read(base, record.durableCut(number, cut), offset, PAGE),
      });
    }
  }
  return pages;
}

export function digestOfPages(pages: readonly AbandonedPage[]): string {
  return pages.map(({ inode, offset, bytes }) => `${inode.id}/${offset}/${hash('sha1', bytes, 'base64')}`).join();
}

/** The disk that a later boot left, once those pages are evicted. One that this boot changed is dirty again, and safe. */
export class EvictedView extends LogView {
  readonly #pages: readonly AbandonedPage[];

  constructor(left: View, later: Log, pages: readonly AbandonedPage[]) {
    super(left, NO_EFFECTS, 0);
    this.#pages = pages.filter(({ inode, offset }) => {
      const record = later.files.get(inode.id);
      const isResized = record?.gaps.some(({ start, end }) => start < offset + PAGE && end > offset);
      return !isResized && !record?.pages.has(offset / PAGE);
    });
  }

  override read(file: Inode, offset: number, length: number): Buffer {
    const result = Buffer.from(super.read(file, offset, length));
    for (const page of this.#pages) {
      const start = Math.max(offset, page.offset);
      const end = Math.min(offset + length, page.offset + PAGE);
      if (page.inode.id === file.id && start < end)
        page.bytes.copy(result, start - offset, start - page.offset, end - page.offset);
    }
    return result;
  }
}
