import type { Inode } from '../../faults/disk/view.ts';
import { fail } from './errno.ts';
import type { Kernel } from './kernel.ts';
import type { KernelPath } from './path.ts';
import { SET_GID, SET_UID } from './permissions.ts';
import { existing, walk } from './resolve.ts';

/** A file, reached by a path or a descriptor. */
export interface NamedInode {
  readonly inode: Inode;
  readonly text: string;
}

const GROUP_EXECUTE = 0o010;
const UNCHANGED_ID = 2 ** 32 - 1;

export function access(kernel: Kernel, path: KernelPath, wanted: number): void {
  kernel.realUser.require(existing(walk(kernel, path, 'follow', kernel.realUser)), wanted);
}

export function chmod({ disk, user }: Kernel, { inode, text }: NamedInode, mode: number): void {
  if (!user.owns(inode)) fail('EPERM');
  const allowed = mode & SET_GID && !user.inGroup(disk.attribute(inode, 'gid')) ? 0o7777 & ~SET_GID : 0o7777;
  disk.setAttributes(inode, { mode: mode & allowed }, 'chmod', text);
}

/** An id of -1 stays as it is. */
export function chown(kernel: Kernel, { inode, text }: NamedInode, newUid: number, newGid: number): void {
  const { disk, user } = kernel;
  const oldUid = disk.attribute(inode, 'uid');
  const oldGid = disk.attribute(inode, 'gid');
  const setsUid = newUid >>> 0 !== UNCHANGED_ID;
  const setsGid = newGid >>> 0 !== UNCHANGED_ID;
  if (setsUid && !user.isRoot && !(user.owns(inode) && newUid === oldUid)) fail('EPERM');
  if (setsGid && !(user.owns(inode) && (newGid === oldGid || user.inGroup(newGid)))) fail('EPERM');
  disk.setAttributes(inode, { uid: setsUid ? newUid : oldUid, gid: setsGid ? newGid : oldGid }, 'chown', text);
  if (inode.kind === 'file') dropPrivileges(kernel, inode, text);
}

/** Times are in milliseconds. */
export function utimes(
  { disk, user, readAt }: Kernel,
  { inode, text }: NamedInode,
  atime: number,
  mtime: number,
): void {
  if (!user.owns(inode)) fail('EPERM');
  readAt.delete(inode.id);
  disk.setAttributes(inode, { atime, mtime }, 'utimes', text);
}

/** A file that changes hands, or that a user changes, no longer runs with its owner's rights. */
export function dropPrivileges({ disk }: Kernel, inode: Inode, text: string): void {
  const mode = disk.attribute(inode, 'mode');
  const dropped = mode & (mode & GROUP_EXECUTE ? SET_UID | SET_GID : SET_UID);
  if (dropped) disk.setAttributes(inode, { mode: mode & ~dropped }, 'chmod', text);
}
