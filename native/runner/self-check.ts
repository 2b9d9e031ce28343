import * as fs from 'node:fs';
import type { Inode, View } from '../../faults/disk/view.ts';
import { entriesOf, realPath } from '../real-folder.ts';
import { storesIn } from './unseen-changes.ts';

/** The first real path, as a byte string, at which a folder differs from what the log says that it holds. */
export function firstDifference(
  view: View,
  directory: Inode,
  path: string,
  isScratch: (path: string) => boolean,
): string | undefined {
  for (const name of new Set([...view.list(directory), ...entriesOf(path)])) {
    const child = `${path}/${name}`;
    if (isScratch(child)) continue;
    const inode = view.lookup(directory, name);
    try {
      if (!matches(view, inode, realPath(child))) return child;
      const below = inode?.kind === 'directory' && firstDifference(view, inode, child, isScratch);
      if (below) return below;
    } catch (error) {
      // What the subject has made unreadable is compared only as far as it can be seen.
      if ((error as NodeJS.ErrnoException).code !== 'EACCES') return child;
    }
  }
  return undefined;
}

function matches(view: View, inode: Inode | undefined, real: Buffer): boolean {
  const stats = fs.lstatSync(real);
  if (!inode) return stats.isSocket() || stats.isFIFO();
  if (inode.kind === 'directory') return stats.isDirectory();
  if (inode.kind === 'symlink') return stats.isSymbolicLink() && fs.readlinkSync(real, 'latin1') === inode.target;
  return stats.isFile() && stats.size === view.size(inode) && storesIn(view, inode, real).length === 0;
}
