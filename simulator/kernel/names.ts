import { present } from '../../base/invariant.ts';
import type { NewInode } from '../../faults/disk/disk.ts';
import type { Slot } from '../../faults/disk/effects.ts';
import { DIR_NAME, type Inode } from '../../faults/disk/view.ts';
import { fail } from './errno.ts';
import type { Kernel } from './kernel.ts';
import { KERNEL_MOUNT, PATH_MAX, type KernelPath } from './path.ts';
import { READ, SET_GID, WRITE } from './permissions.ts';
import { existing, inodeAt, placeOf, type Dentry } from './resolve.ts';
import { isWithin } from '../../faults/disk/binds.ts';

/** Makes an inode at a place that is free. */
export function create(kernel: Kernel, place: Dentry, { kind, mode, target }: NewInode, path: KernelPath): Inode {
  const { disk, user } = kernel;
  const slot = slotOf(place);
  user.require(slot.directory, WRITE);
  const inherits = (disk.attribute(slot.directory, 'mode') & SET_GID) !== 0;
  const gid = inherits ? disk.attribute(slot.directory, 'gid') : process.getegid?.();
  const masked = kind === 'symlink' ? mode : mode & ~process.umask();
  const inherited = inherits && kind === 'directory' ? SET_GID : 0;
  return disk.create(slot, { kind, mode: masked | inherited, target, uid: user.uid, gid }, path.text);
}

export function mkdir(kernel: Kernel, path: KernelPath, mode: number): void {
  const place = placeOf(kernel, path, 'entry');
  if (place.inode) fail('EEXIST');
  create(kernel, place, { kind: 'directory', mode: mode & 0o1777 }, path);
}

export function symlink(kernel: Kernel, target: string, path: KernelPath): void {
  if (target === '') fail('ENOENT');
  if (target.length >= PATH_MAX) fail('ENAMETOOLONG');
  create(kernel, freePlace(kernel, path), { kind: 'symlink', mode: 0o777, target }, path);
}

export function link(kernel: Kernel, from: KernelPath, to: KernelPath): void {
  const inode = inodeAt(kernel, from, 'keep');
  const slot = slotOf(freePlace(kernel, to));
  if (inode.isTemporary !== slot.directory.isTemporary) fail('EXDEV');
  kernel.user.require(slot.directory, WRITE);
  if (inode.kind === 'directory') fail('EPERM');
  kernel.disk.link(slot, inode, to.text);
}

export function unlink(kernel: Kernel, path: KernelPath): void {
  const place = placeOf(kernel, path, 'entry');
  const inode = existing(place);
  if (place.ending || place.slash) fail('EISDIR');
  const slot = slotOf(place);
  kernel.user.requireRemoval(slot.directory, inode);
  if (inode.kind === 'directory') fail('EISDIR');
  kernel.disk.attempt('unlink', path.text);
  kernel.disk.unlink(slot, path.text);
}

export function rmdir(kernel: Kernel, path: KernelPath): void {
  const place = placeOf(kernel, path, 'entry');
  if (place.ending) fail(place.ending === '.' ? 'EINVAL' : place.ending === '..' ? 'ENOTEMPTY' : 'EBUSY');
  const inode = place.inode ?? fail('ENOENT');
  const slot = slotOf(place);
  kernel.user.requireRemoval(slot.directory, inode);
  if (inode.kind !== 'directory') fail('ENOTDIR');
  if (kernel.disk.list(inode).length > 0) fail('ENOTEMPTY');
  kernel.disk.unlink(slot, path.text);
}

export function rename(kernel: Kernel, from: KernelPath, to: KernelPath): void {
  const { disk, user } = kernel;
  const source = placeOf(kernel, from, 'entry');
  const target = placeOf(kernel, to, 'entry');
  if (source.parent?.inode?.isTemporary !== target.parent?.inode?.isTemporary) fail('EXDEV');
  if (source.ending || target.ending) fail('EBUSY');
  const moved = source.inode ?? fail('ENOENT');
  const replaced = target.inode;
  const isDirectory = moved.kind === 'directory';

  if (isAbove(moved, target)) fail('EINVAL');
  if (replaced && isAbove(replaced, source)) fail('ENOTEMPTY');
  if (!isDirectory && (source.slash || target.slash)) fail('ENOTDIR');
  if (moved.id === replaced?.id) return respell(kernel, source, target, from, to);
  const removed = slotOf(source);
  const added = slotOf(target);
  user.requireRemoval(removed.directory, moved);
  if (replaced) user.requireRemoval(added.directory, replaced);
  else user.require(added.directory, WRITE);
  if (replaced?.kind === 'directory' && kernel.rules['rename-keeps-directories']) fail('EPERM');
  if (kernel.rules['busy-files'] && isBusy(kernel, moved, replaced)) fail('EPERM');
  if (replaced && isDirectory !== (replaced.kind === 'directory')) fail(isDirectory ? 'ENOTDIR' : 'EISDIR');
  if (isDirectory && removed.directory.id !== added.directory.id) user.require(moved, WRITE);
  if (replaced && isDirectory && disk.list(replaced).length > 0) fail('ENOTEMPTY');
  disk.rename(removed, added, from.text, to.text);
}

/** A rename of a file onto itself does nothing, unless it spells the name in another way. */
function respell(kernel: Kernel, source: Dentry, target: Dentry, from: KernelPath, to: KernelPath): void {
  const removed = slotOf(source);
  const name = present(to.names.at(-1), 'a path with no ending has a last name');
  if (target.name !== source.name || slotOf(target).directory !== removed.directory || name === source.name) return;
  kernel.disk.rename(removed, { directory: removed.directory, name }, from.text, to.text);
}

function isBusy({ descriptors }: Kernel, moved: Inode, replaced: Inode | undefined): boolean {
  return descriptors.some(({ inode, above = [] }) => inode === replaced || above.includes(moved));
}

export function readlink(kernel: Kernel, path: KernelPath): string {
  return inodeAt(kernel, path, 'keep').target ?? fail('EINVAL');
}

export function openDirectory(kernel: Kernel, path: KernelPath): Inode {
  const inode = inodeAt(kernel, path);
  if (inode.kind !== 'directory') fail('ENOTDIR');
  kernel.user.require(inode, READ);
  return inode;
}

/** The absolute path, as a byte string, with no links or dots in it. */
export function realpath(kernel: Kernel, path: KernelPath): string {
  let place = placeOf(kernel, path, 'follow');
  existing(place);
  let below = '';
  for (; place.parent; place = place.parent) below = `/${place.name}${below}`;
  // A working folder goes by its real path.
  const bind = isWithin(below, `/${DIR_NAME}`) && kernel.binds.find(({ folder }) => folder === DIR_NAME);
  return bind ? bind.path + below.slice(DIR_NAME.length + 1) : KERNEL_MOUNT + below;
}

function freePlace(kernel: Kernel, path: KernelPath): Dentry {
  const place = placeOf(kernel, path, 'entry');
  if (place.inode) fail('EEXIST');
  if (place.slash) fail('ENOENT');
  return place;
}

function slotOf(place: Dentry): Slot {
  return { directory: present(place.parent?.inode, 'a name lies in a directory'), name: place.name };
}

function isAbove(inode: Inode, place: Dentry): boolean {
  for (let above = place.parent; above; above = above.parent) if (above.inode?.id === inode.id) return true;
  return false;
}
