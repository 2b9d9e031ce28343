import { constants } from 'node:fs';

import { PAGE, ROOT, type Inode, type View } from '../../faults/disk/view.ts';
import type { Kernel } from './kernel.ts';

/** Major 0 is for filesystems with no device of their own; this minor is the last that Linux would hand out. */
export const DEVICE = 0xfff000ff;
const SECTOR = 512;
const LONGEST_LINK_IN_INODE = 59;
const TYPE_BITS = { file: constants.S_IFREG, directory: constants.S_IFDIR, symlink: constants.S_IFLNK };

/** What stat answers. Times are in milliseconds. */
export interface Status {
  readonly mode: number;
  readonly uid: number;
  readonly gid: number;
  readonly ino: number;
  readonly size: number;
  readonly blocks: number;
  readonly atime: number;
  readonly mtime: number;
  readonly ctime: number;
  readonly birthtime: number;
  /** The count at the time of the call. Asking decides every name of the file, so it waits until it is wanted. */
  readonly links: () => number;
}

/** A 1 TiB ext4 with nine tenths free. */
export const FILESYSTEM_STATUS: Readonly<Record<string, number>> = {
  type: 0xef53,
  bsize: PAGE,
  frsize: PAGE,
  blocks: 268_435_456,
  bfree: 241_591_910,
  bavail: 228_170_137,
  files: 67_108_864,
  ffree: 60_397_977,
};

export function statusOf({ disk, readAt }: Kernel, inode: Inode): Status {
  const { kind, target } = inode;
  const size = kind === 'file' ? disk.size(inode) : (target?.length ?? PAGE);
  const snapshot = disk.snapshot();
  return {
    mode: TYPE_BITS[kind] | disk.attribute(inode, 'mode'),
    uid: disk.attribute(inode, 'uid'),
    gid: disk.attribute(inode, 'gid'),
    // Real files that are read through have negative ids.
    ino: inode.id < 0 ? 2 ** 32 + inode.id : inode.id,
    size,
    blocks: kind === 'symlink' && size <= LONGEST_LINK_IN_INODE ? 0 : Math.ceil(size / PAGE) * (PAGE / SECTOR),
    atime: readAt.get(inode.id) ?? disk.attribute(inode, 'atime'),
    mtime: disk.attribute(inode, 'mtime'),
    ctime: disk.attribute(inode, 'ctime'),
    birthtime: disk.attribute(inode, 'birthtime'),
    links: () => linksOf(snapshot, inode),
  };
}

function linksOf(view: View, inode: Inode): number {
  if (inode.kind !== 'directory') return view.links(inode);
  if (inode.id !== ROOT.id && view.links(inode) === 0) return 0;
  return 2 + view.list(inode).filter((name) => view.lookup(inode, name)?.kind === 'directory').length;
}
