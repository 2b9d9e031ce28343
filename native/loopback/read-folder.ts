import * as fs from 'node:fs';
import { join } from 'node:path';
import { CannotCheck } from '../../base/cannot-check.ts';
import { present } from '../../base/invariant.ts';
import { Disk } from '../../faults/disk/disk.ts';
import type { Attributes } from '../../faults/disk/effects.ts';
import { DIR_NAME, ROOT, type Inode } from '../../faults/disk/view.ts';
import { byteString, entriesOf, realPath } from '../real-folder.ts';

/** Tells real files apart, also across a remount. Inode numbers alone are used again. */
export function identityOf({ ino, birthtimeMs }: fs.Stats): string {
  return `${ino} ${birthtimeMs}`;
}

/** Copies a real folder into `dir` of a new disk, and with `hasHome` those beside it. The subject's clock is not the real one, so `timesOf` gives the times. */
export function readFolder(
  folder: string,
  timesOf: (identity: string) => Attributes = () => ({}),
  hasHome = false,
): Disk {
  const disk = hasHome ? Disk.withHome() : Disk.empty();
  const files = new Map<number, Inode>();

  const fill = (inode: Inode, path: string, stats: fs.Stats): void => {
    if (inode.kind === 'file') disk.write(inode, 0, fs.readFileSync(realPath(path)), path);
    if (inode.kind === 'directory') for (const name of entriesOf(path)) add(inode, name, `${path}/${name}`);
    const { uid, gid, mode } = stats;
    disk.setAttributes(inode, { uid, gid, mode: mode & 0o7777, ...timesOf(identityOf(stats)) }, 'utimes', path);
  };
  const add = (directory: Inode, name: string, path: string): void => {
    const stats = fs.lstatSync(realPath(path));
    const known = files.get(stats.ino);
    if (known) return disk.link({ directory, name }, known, path);
    const kind = stats.isDirectory() ? 'directory' : stats.isSymbolicLink() ? 'symlink' : 'file';
    const target = kind === 'symlink' ? fs.readlinkSync(realPath(path), 'latin1') : undefined;
    const inode = disk.create({ directory, name }, { kind, mode: 0, target }, path);
    files.set(stats.ino, inode);
    fill(inode, path, stats);
  };

  try {
    for (const name of disk.list(ROOT)) {
      const path = name === DIR_NAME ? folder : join(folder, '..', name);
      fill(present(disk.lookup(ROOT, name), 'a listed name exists'), byteString(path), fs.statSync(path));
    }
  } catch (error) {
    if (error instanceof CannotCheck) throw error;
    throw new CannotCheck(`The remounted image cannot be read: ${(error as Error).message}`, 'See `dmesg`.');
  }
  return disk;
}
