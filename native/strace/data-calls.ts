import * as fs from 'node:fs';
import { holesIn } from '../../faults/disk/holes.ts';
import { unseenWrite, type CallContext, type Meaning } from './call-context.ts';
import { bytesOf, tooLarge } from './parser.ts';
import type { TracedPath } from './paths.ts';
import { forget, stagedBytes } from './staging.ts';
import type { RecordedFile, TracedFile } from './tasks.ts';
import { notFollowed } from './unknown-calls.ts';

/** An offset argument: `4096`, `[4096]` or `[4096] => [8192]`. NULL and -1 mean the descriptor's own. */
function offsetOf(argument: string | undefined): number | undefined {
  const offset = Number(/^\[?(\w+)/.exec(argument ?? '')?.[1]);
  return Number.isSafeInteger(offset) ? offset : undefined;
}

export function resize(it: CallContext, place: TracedPath, size: number): void {
  if (place.inode?.kind !== 'file') return;
  it.around.changing(place.inode);
  it.disk.resize(place.inode, size, it.text(place));
}

/** Asks the disk for the bytes that the call was given. */
function read(it: CallContext, { open, inode }: RecordedFile, given: number | undefined): Buffer {
  const offset = given ?? open.offset;
  const count = Math.max(0, it.call.result);
  if (given === undefined) open.offset += count;
  return it.disk.read(inode, offset, Math.max(0, Math.min(count, it.disk.size(inode) - offset)));
}

/** The bytes of a file that is not recorded, as it is now. The self-check notices if it has changed since. */
function readReal(it: CallContext, open: TracedFile, offset: number, length?: number): Buffer | undefined {
  const path = it.around.paths.real(open.place);
  const stats = fs.statSync(path, { throwIfNoEntry: false });
  if (!stats?.isFile()) return undefined;
  const bytes = Buffer.alloc(length ?? stats.size);
  const descriptor = fs.openSync(path, 'r');
  fs.readSync(descriptor, bytes, 0, bytes.length, offset);
  fs.closeSync(descriptor);
  return bytes;
}

function readOutside(it: CallContext, open: TracedFile | undefined, given: number | undefined): Buffer | undefined {
  if (!open) return undefined;
  const [offset, length] = [given ?? open.offset, it.call.result];
  if (given === undefined) open.offset += length;
  return stagedBytes(open.staged, offset, length) ?? readReal(it, open, offset, length);
}

function writeOutside(it: CallContext, open: TracedFile | undefined, given: number | undefined): void {
  if (!open || it.call.injected) return;
  const { enclosure, paths } = it.around;
  enclosure?.wrote?.(paths.absolute(open.place), bytesOf(it.argument(1)).subarray(0, it.call.result), it.disk);
  if (!open.staged) return;
  const start = open.appends ? open.staged.size : (given ?? open.offset);
  const bytes = bytesOf(it.argument(1)).subarray(0, it.call.result);
  if (bytes.length < it.call.result) forget(open.staged);
  it.around.staging.write(open.staged, start, bytes);
  if (given === undefined) open.offset = start + it.call.result;
}

function write(it: CallContext, file: RecordedFile, bytes: Buffer, given: number | undefined, flags = ''): void {
  const { open, inode } = file;
  if (bytes.length === 0) return;
  // On Linux O_APPEND wins even over a given offset.
  const appends = (open.appends && !flags.includes('RWF_NOAPPEND')) || flags.includes('RWF_APPEND');
  const start = appends ? it.disk.size(inode) : (given ?? open.offset);
  const end = start + bytes.length;
  const path = it.text(open.place);
  it.around.changing(inode);
  it.disk.write(inode, start, bytes, path);
  if (given === undefined) open.offset = end;
  const syncs = open.syncs ?? /RWF_D?SYNC/.exec(flags)?.[0];
  // The profiles know the two kinds of flush by these names.
  if (syncs) it.disk.flush(inode, syncs.endsWith('DSYNC') ? 'fdatasync' : 'fsync', path, { range: { start, end } });
}

function reading(offsetAt?: number): Meaning {
  return (it) => {
    const file = it.file(0);
    const open = it.descriptor(0);
    const given = offsetAt === undefined ? undefined : offsetOf(it.args[offsetAt]);
    if (file) read(it, file, given);
    else if (open && given === undefined) open.offset += it.call.result;
  };
}

function writing(it: CallContext): void {
  const file = it.file(0);
  if (!file) return writeOutside(it, it.descriptor(0), offsetOf(it.args[3]));
  const bytes = bytesOf(it.argument(1));
  if (bytes.length < it.call.result) throw tooLarge();
  write(it, file, it.call.injected ? bytes : bytes.subarray(0, it.call.result), offsetOf(it.args[3]), it.args[4]);
}

/** The kernel moves the bytes itself, so the trace does not hold them. */
function copying(from: number, fromOffset: number, to: number, toOffset?: number): Meaning {
  return (it) => {
    const [source, target] = [it.file(from), it.file(to)];
    const given = offsetOf(it.args[fromOffset]);
    const bytes = source ? read(it, source, given) : undefined;
    // What a failed call would have copied is not known, and is not logged either.
    if (target && it.call.injected) write(it, target, Buffer.alloc(1), undefined);
    if (it.call.result <= 0) return;
    if (!target) return forget(it.descriptor(to)?.staged);
    const copied = bytes ?? readOutside(it, it.descriptor(from), given);
    if (!copied)
      throw unseenWrite(it.text(target.open.place), `${it.call.name} from a pipe, a socket or a file that is gone`);
    write(it, target, copied, toOffset === undefined ? undefined : offsetOf(it.args[toOffset]));
  };
}

/** A reflink of a whole file, which `cp` makes where the filesystem can. */
export function clone(it: CallContext): void {
  const [source, target, open] = [it.file(2), it.file(0), it.descriptor(2)];
  const recorded = source && it.disk.read(source.inode, 0, it.disk.size(source.inode));
  if (!target) return forget(it.descriptor(0)?.staged);
  const bytes = recorded ?? (open && (stagedBytes(open.staged, 0, open.staged?.size ?? 0) ?? readReal(it, open, 0)));
  if (!bytes) throw unseenWrite(it.text(target.open.place), 'a reflink of a file that is gone');
  write(it, target, bytes, 0);
}

export function flush(it: CallContext): void {
  const { name } = it.call;
  const place = it.descriptor(0)?.place;
  if (name === 'sync' || (name === 'syncfs' && place?.mounted)) it.disk.flush(undefined, name, '.');
  else if (name !== 'syncfs' && place?.inode) it.disk.flush(place.inode, name, it.text(place));
}

export const FLUSHES: readonly string[] = ['fsync', 'fdatasync', 'sync', 'syncfs'];

/** Their buffers are of no use to us, so strace prints their arguments as bare numbers. */
export const READS: readonly string[] = ['read', 'readv', 'pread64', 'preadv', 'preadv2'];

/** Calls that take a descriptor, when they succeed. */
export const DATA_CALLS: Record<string, Meaning> = {
  read: reading(),
  readv: reading(),
  pread64: reading(3),
  preadv: reading(3),
  preadv2: reading(3),
  write: writing,
  writev: writing,
  pwrite64: writing,
  pwritev: writing,
  pwritev2: writing,
  copy_file_range: copying(0, 1, 2, 3),
  splice: copying(0, 1, 2, 3),
  sendfile: copying(1, 2, 0),
  ...Object.fromEntries(FLUSHES.map((name) => [name, flush])),
  sendmsg(it) {
    const passed = /SCM_RIGHTS, cmsg_data=\[(.*?)\]/.exec(it.argument(1))?.[1]?.split(', ') ?? [];
    const isOnDisk = (number: string): unknown => it.task.descriptors.get(Number(number))?.file.place.inode;
    if (passed.some(isOnDisk)) notFollowed(it, 'passes an open file to another process');
  },
  lseek(it) {
    const open = it.descriptor(0);
    const inode = it.file(0)?.inode;
    if (inode && it.has(2, 'SEEK_END')) it.disk.size(inode);
    if (it.has(2, 'SEEK_DATA') || it.has(2, 'SEEK_HOLE')) it.readWhole(inode);
    if (open && it.ok) open.offset = it.call.result;
  },
  ftruncate(it) {
    const place = it.descriptor(0)?.place;
    forget(it.descriptor(0)?.staged);
    if (place) resize(it, place, Number(it.args[1]));
  },
  fallocate(it) {
    const file = it.file(0);
    if (!file) return forget(it.descriptor(0)?.staged);
    const { place } = file.open;
    const [start, end] = [Number(it.args[2]), Number(it.args[2]) + Number(it.args[3])];
    const size = it.disk.size(file.inode);
    if ((it.has(1, 'PUNCH_HOLE') || it.has(1, 'ZERO_RANGE')) && start < size) {
      it.around.changing(file.inode);
      it.disk.write(file.inode, start, Buffer.alloc(Math.min(end, size) - start), it.text(place));
    }
    const allocates = end > size || (!it.has(1, 'PUNCH_HOLE') && holesIn(it.disk, file.inode, start, end));
    if (allocates) it.disk.setAttributes(file.inode, {}, 'fallocate', it.text(place));
    if (end > size && !it.has(1, 'KEEP_SIZE')) resize(it, place, end);
  },
};
