import * as fs from 'node:fs';
import type { Inode, View } from '../../faults/disk/view.ts';
import { entriesOf, realPath } from '../real-folder.ts';
import { storesIn } from './unseen-changes.ts';

/** What need not be compared. */
export interface Skips {
  isScratch(path: string): boolean;
  isUnchanged(file: Inode, path: string, stats: fs.Stats): boolean;
}

/** The first real path, as a byte string, at which a folder differs from what the log says that it holds. */
export function firstDifference(view: View, directory: Inode, path: string, skips: Skips): string | undefined {
  for (const name of new Set([...view.list(directory), ...entriesOf(path)])) {
    const child = `${path}/${name}`;
    if (skips.isScratch(child)) continue;
    const inode = view.lookup(directory, name);
    try {
      if (!matches(view, inode, child, skips)) return child;
      const below = inode?.kind === 'directory' && firstDifference(view, inode, child, skips);
      if (below) return below;
    } catch (error) {
      // What the subject has made unreadable is compared only as far as it can be seen.
      if ((error as NodeJS.ErrnoException).code !== 'EACCES') return child;
    }
  }
  return undefined;
}

function matches(view: View, inode: Inode | undefined, path: string, skips: Skips): boolean {
  const real = realPath(path);
  const stats = fs.lstatSync(real);
  if (!inode) return stats.isSocket() || stats.isFIFO();
  if (inode.kind === 'directory') return stats.isDirectory();
  if (inode.kind === 'symlink') return stats.isSymbolicLink() && fs.readlinkSync(real, 'latin1') === inode.target;
  if (!stats.isFile() || stats.size !== view.size(inode)) return false;
  return skips.isUnchanged(inode, path, stats) || storesIn(view, inode, real).length === 0;
}
