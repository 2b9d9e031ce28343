import { PAGE, type Inode, type View } from './view.ts';

/**
 * A disk that knows which pages have no block. This is not one of a view's questions: it decides nothing that a crash
 * left open, and no program sees the answer, except through a full disk.
 */
export interface SparseView extends View {
  isHole(file: Inode, page: number): boolean;
}

export function isHole(view: View, file: Inode, page: number): boolean {
  return 'isHole' in view && (view as SparseView).isHole(file, page);
}

/** The offsets of the pages that have no block, among those that hold bytes `start` to `end` of the file. */
export function holesIn(view: View, file: Inode, start: number, end: number): number[] | undefined {
  let holes: number[] | undefined;
  for (let page = Math.floor(start / PAGE); start < end && page * PAGE < end; page++) {
    if (isHole(view, file, page)) (holes ??= []).push(page * PAGE);
  }
  return holes;
}
