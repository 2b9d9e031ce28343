/** Changes that the trace does not show are found by comparing the real folder with the disk, while the subject rests. */
import * as fs from 'node:fs';
import { fromRoot, walk } from '../../faults/disk/tree.ts';
import { DIR_NAME, PAGE, ROOT, type Inode, type View } from '../../faults/disk/view.ts';
import { CHUNK, realPath } from '../real-folder.ts';
import { chunksOf } from './file-content.ts';

export interface Store {
  readonly offset: number;
  readonly bytes: Buffer;
}

const sharedChunk = Buffer.allocUnsafe(CHUNK);

/** Where a real file differs from the view's: for each run of pages, from the first byte that differs to the last. */
export function storesIn(view: View, file: Inode, path: Buffer, skipped?: ReadonlySet<number>): Store[] {
  const runs: { offset: number; pages: Buffer[]; end: number }[] = [];
  const descriptor = fs.openSync(path, 'r');
  try {
    for (const [index, known] of chunksOf(view, file).entries()) {
      const origin = index * CHUNK;
      const real = sharedChunk.subarray(0, fs.readSync(descriptor, sharedChunk, 0, known.length, origin));
      if (real.equals(known)) continue;
      for (let start = 0; start < real.length; start += PAGE) {
        const page = real.subarray(start, start + PAGE);
        if (skipped?.has((origin + start) / PAGE) || page.equals(known.subarray(start, start + page.length))) continue;
        const differs = (byte: number, at: number): boolean => byte !== known[start + at];
        const end = origin + start + page.findLastIndex(differs) + 1;
        const last = runs.at(-1);
        if (last && Math.ceil(last.end / PAGE) * PAGE === origin + start) {
          last.pages.push(Buffer.from(page));
          last.end = end;
        } else {
          const first = page.findIndex(differs);
          runs.push({ offset: origin + start + first, pages: [Buffer.from(page.subarray(first))], end });
        }
      }
    }
  } finally {
    fs.closeSync(descriptor);
  }
  return runs.map(({ offset, pages, end }) => ({ offset, bytes: Buffer.concat(pages, end - offset) }));
}

/** A name of the file, relative to `dir`, as a byte string. `guess` is tried before the whole tree. */
export function nameIn(view: View, file: Inode, guess: string): string | undefined {
  let found: Inode | undefined = ROOT;
  for (const name of [DIR_NAME, ...guess.split('/')])
    found = found?.kind === 'directory' ? view.lookup(found, name) : undefined;
  if (found?.id === file.id) return guess;
  for (const { path, inode } of walk(view)) if (inode.id === file.id) return path;
  return undefined;
}

/** The files whose real mode is not the view's. Paths are byte strings. */
export function changedModes(view: View, dir: string): { inode: Inode; path: string; mode: number }[] {
  const entries = [{ path: '.', inode: view.lookup(ROOT, DIR_NAME) }, ...walk(view)];
  const changed = new Map<number, { inode: Inode; path: string; mode: number }>();
  for (const { path, inode } of entries) {
    const stats = statsAt(`${dir}/../${fromRoot(path)}`);
    if (!stats || !inode || inode.kind === 'symlink') continue;
    const mode = stats.mode & 0o7777;
    if (mode !== view.attribute(inode, 'mode')) changed.set(inode.id, { inode, path, mode });
  }
  return [...changed.values()];
}

function statsAt(path: string): fs.Stats | undefined {
  try {
    return fs.lstatSync(realPath(path));
  } catch {
    // It is gone, or the subject has made its directory unreadable.
    return undefined;
  }
}
