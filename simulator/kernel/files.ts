import { CannotCheck } from '../../base/cannot-check.ts';
import type { ByteRange } from '../../faults/disk/effects.ts';
import type { Inode } from '../../faults/disk/view.ts';
import type { FlushScope } from '../../faults/disk/disk.ts';
import { PAGE } from '../../faults/disk/view.ts';
import { dropPrivileges } from './attributes.ts';
import type { FileDescription } from './descriptors.ts';
import { fail } from './errno.ts';
import {
  O_APPEND,
  O_CREAT,
  O_DIRECTORY,
  O_DSYNC,
  O_EXCL,
  O_NOFOLLOW,
  O_PATH,
  O_RDONLY,
  O_RDWR,
  O_SYMLINK,
  O_SYNC,
  O_TMPFILE,
  O_TRUNC,
  O_WRONLY,
} from './flags.ts';
import type { CachedWrite, Kernel } from './kernel.ts';
import { create } from './names.ts';
import type { KernelPath } from './path.ts';
import { READ, WRITE } from './permissions.ts';
import { existing, placeOf } from './resolve.ts';
import { NotSimulated } from './not-simulated.ts';

const MOST_FLUSHES_REFUSED = 5000;

const ACCESS_MODE = 3;

const LARGEST_FILE = 2 ** 44 - PAGE;
const NO_ERRORS: readonly string[] = [];
const NO_BYTES = Buffer.alloc(0);

/** The position that means: at the descriptor's own offset, which then moves. */
export const CURRENT = -1;

export function open(kernel: Kernel, path: KernelPath, flags: number, mode: number): number {
  if (flags & O_PATH) {
    kernel.refuse(new NotSimulated(`Opening ${path.text} with O_PATH is not simulated.`, 'Set `native: true`.'));
  }
  if (flags & O_CREAT && flags & O_DIRECTORY) fail('EINVAL');
  const inode = flags & O_TMPFILE ? openNameless(kernel, path, flags, mode) : openNamed(kernel, path, flags, mode);
  const file = {
    inode,
    flags,
    text: path.text,
    site: kernel.disk.site,
    offset: 0,
    errorsHeard: sharedErrorsOf(kernel, inode).length,
  };
  return kernel.descriptors.add(kernel.rules['busy-files'] ? { ...file, above: directoriesAbove(kernel, path) } : file);
}

function directoriesAbove(kernel: Kernel, path: KernelPath): Inode[] {
  const above: Inode[] = [];
  for (let { parent } = placeOf(kernel, path, 'follow'); parent?.inode; parent = parent.parent)
    above.push(parent.inode);
  return above;
}

export function mayChange(flags: number): boolean {
  return (flags & (O_CREAT | O_TRUNC | O_TMPFILE)) !== 0;
}

function openNamed(kernel: Kernel, path: KernelPath, flags: number, mode: number): Inode {
  const creates = (flags & O_CREAT) !== 0;
  const keepsLink = flags & (O_NOFOLLOW | O_SYMLINK) || (creates && flags & O_EXCL);
  const place = placeOf(kernel, path, creates ? (keepsLink ? 'entry' : 'create') : keepsLink ? 'keep' : 'follow');
  if (creates) {
    if (place.slash && !place.ending) fail('EISDIR');
    if (!place.inode) return create(kernel, place, { kind: 'file', mode: mode & 0o7777 }, path);
    if (flags & O_EXCL) fail('EEXIST');
  }
  const inode = existing(place);
  const access = flags & ACCESS_MODE;
  const writes = access !== O_RDONLY || (flags & O_TRUNC) !== 0;
  if (flags & O_DIRECTORY && inode.kind !== 'directory') fail('ENOTDIR');
  if (inode.kind === 'symlink' && !(flags & O_SYMLINK)) fail('ELOOP');
  // Where only a writer may flush, a directory can be opened as one.
  const mayWrite = kernel.rules['fsync-needs-write-access'] && !(flags & O_TRUNC);
  if (inode.kind === 'directory' && ((writes && !mayWrite) || creates)) fail('EISDIR');
  kernel.user.require(inode, (writes ? WRITE : 0) | (access === O_WRONLY ? 0 : READ));
  if (flags & O_TRUNC) resize(kernel, inode, 0, path.text);
  return inode;
}

function openNameless(kernel: Kernel, path: KernelPath, flags: number, mode: number): Inode {
  if (!(flags & O_DIRECTORY) || (flags & ACCESS_MODE) === O_RDONLY) fail('EINVAL');
  const directory = existing(placeOf(kernel, path, 'follow'));
  if (directory.kind !== 'directory') fail('ENOTDIR');
  kernel.user.require(directory, WRITE);
  return kernel.disk.create(undefined, { kind: 'file', mode: mode & 0o7777 & ~process.umask() }, path.text);
}

/** The bytes may be shared with the disk: copy them before the subject gets them. */
export function read(kernel: Kernel, fd: number, length: number, position: number): Buffer {
  const file = kernel.descriptors.get(fd);
  if (!isOpenFor(file, O_RDONLY)) fail('EBADF');
  if (file.inode.kind === 'directory') fail('EISDIR');
  if (length === 0) return NO_BYTES;
  kernel.readAt.set(file.inode.id, kernel.disk.clock());
  const start = position === CURRENT ? file.offset : position;
  const count = Math.min(length, kernel.disk.size(file.inode) - start);
  if (count <= 0) return NO_BYTES;
  if (position === CURRENT) file.offset += count;
  return kernel.disk.read(file.inode, start, count);
}

/** Returns how many bytes were written: fewer than given when the disk fills up. */
export function write(kernel: Kernel, fd: number, bytes: Uint8Array, position: number): number {
  const { disk } = kernel;
  const file = kernel.descriptors.get(fd);
  if (!isOpenFor(file, O_WRONLY)) fail('EBADF');
  if (file.inode.kind === 'directory') fail('EISDIR');
  if (bytes.length === 0) return 0;
  // Linux appends even when it is given a position.
  const start = file.flags & O_APPEND ? disk.size(file.inode) : position === CURRENT ? file.offset : position;
  if (start >= LARGEST_FILE) fail('EFBIG');
  if (!kernel.user.isRoot) dropPrivileges(kernel, file.inode, file.text);
  const fitting = start + bytes.length > LARGEST_FILE ? bytes.subarray(0, LARGEST_FILE - start) : bytes;
  const end = start + disk.write(file.inode, start, fitting, file.text);
  if (flushesWrites(file)) flushWrite(kernel, file, { start, end });
  if (position === CURRENT) file.offset = end;
  return end - start;
}

function flushWrite(kernel: Kernel, file: FileDescription, range: ByteRange): void {
  const { disk, rules } = kernel;
  if (rules['no-sync-flags']) return;
  if (rules['sync-flags-stop-at-drive'])
    (kernel.inDriveCache ??= []).push({ file, scope: { range, began: disk.beginFlush() } });
  else flushThrough(kernel, file, (file.flags & O_SYNC) === O_SYNC ? 'fsync' : 'fdatasync', { range });
}

export function flushesWrites(file: FileDescription | undefined): boolean {
  return file !== undefined && (file.flags & (O_SYNC | O_DSYNC)) !== 0;
}

export function ftruncate(kernel: Kernel, fd: number, size: number): void {
  const file = kernel.descriptors.get(fd);
  if (!isOpenFor(file, O_WRONLY) || file.inode.kind === 'directory') fail('EINVAL');
  if (file.flags & O_APPEND && kernel.rules['append-cannot-truncate']) fail('EPERM');
  if (size > LARGEST_FILE) fail('EFBIG');
  resize(kernel, file.inode, size, file.text);
}

export function flush(kernel: Kernel, fd: number, call: 'fsync' | 'fdatasync', began: number): void {
  const file = kernel.descriptors.get(fd);
  if (kernel.rules['fsync-needs-write-access'] && !isOpenFor(file, O_WRONLY)) refuseFlush(kernel);
  flushThrough(kernel, file, call, { began });
  if (kernel.inDriveCache) flushDrive(kernel, kernel.inDriveCache, file.inode, began);
}

/** It fails too if a flush through another descriptor has, since this one last heard. */
function flushThrough(kernel: Kernel, file: FileDescription, call: string, scope: FlushScope): void {
  const passedOn = sharedErrorsOf(kernel, file.inode)[file.errorsHeard];
  try {
    kernel.disk.flush(file.inode, call, file.text, { passedOn, ...scope });
  } finally {
    file.errorsHeard = sharedErrorsOf(kernel, file.inode).length;
  }
}

/** Only an injected fault makes one. */
function sharedErrorsOf({ disk }: Kernel, inode: Inode): readonly string[] {
  return disk.injector && inode.kind === 'file' ? disk.sharedErrors(inode) : NO_ERRORS;
}

/** A loop that retries the flush would never end. So at last one works, and the check of this boot is refused. */
function refuseFlush(kernel: Kernel): void {
  if (++kernel.flushesRefused < MOST_FLUSHES_REFUSED) fail('EPERM');
  kernel.disk.refusal ??= new CannotCheck(
    'The subject retries for ever a flush that Windows refuses.',
    "Windows flushes only what is open for writing: open the file with 'r+'.",
  );
}

/** An fsync empties the whole of the drive's cache, and so covers the earlier writes under O_SYNC to other files. */
function flushDrive({ disk }: Kernel, cache: CachedWrite[], flushed: Inode, began: number): void {
  const covered = cache.findLastIndex(({ scope }) => scope.began <= began) + 1;
  for (const { file, scope } of cache.splice(0, covered))
    if (file.inode !== flushed) disk.flush(file.inode, 'drive flush', file.text, scope);
}

function resize(kernel: Kernel, inode: Inode, size: number, text: string): void {
  if (!kernel.user.isRoot) dropPrivileges(kernel, inode, text);
  kernel.disk.resize(inode, size, text);
}

function isOpenFor(file: FileDescription, access: number): boolean {
  const mode = file.flags & ACCESS_MODE;
  return mode === access || mode === O_RDWR;
}
