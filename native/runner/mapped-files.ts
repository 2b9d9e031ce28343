import type { WriteEffect } from '../../faults/disk/effects.ts';
import { PAGE } from '../../faults/disk/view.ts';

/** What the boots so far have shown about the files that the subject maps into memory. */
export class MappedFiles {
  /** Of every inode that was ever mapped. */
  readonly ids: Set<number> = new Set();
  /** Whether any could be changed through its mapping. */
  anyWritable = false;
  readonly #written = new Map<number, Set<number>>();

  /** For a write that a crash may undo. Whether its file is mapped may show only later. */
  wrote({ inode, offset, bytes }: WriteEffect): void {
    const pages = this.#written.get(inode.id) ?? new Set();
    this.#written.set(inode.id, pages);
    for (let page = Math.floor(offset / PAGE); page * PAGE < offset + bytes.length; page++) pages.add(page);
  }

  /** The pages of a file that may differ from one crash state to the next, in order. */
  doubtfulPages(id: number): number[] {
    return [...(this.#written.get(id) ?? [])].sort((a, b) => a - b);
  }
}
