import * as files from '../../kernel/files.ts';
import { boolean, bytesIn, expect, optionsOf, type CallOptions } from '../arguments.ts';
import { codedError, throwIfAborted } from '../errors.ts';
import { FORGETS_FLUSH } from '../quirks.ts';
import { awaited, onDescriptor, type Job, type Steps } from '../steps.ts';
import { close, fsync, open, writeBytes } from './descriptors.ts';

/** The most that Node's readFile, and the promise form of its writeFile, move in one request. */
const CHUNK = 512 * 1024;
const LARGEST_READ = 2 ** 31 - 1;

const HANDLE_IGNORES_FLUSH = "Node ignores `flush: true` in a FileHandle's writeFile and appendFile. Call its sync().";
const SYNC_IGNORES_FLUSH =
  "Node ignores `flush: true` in writeFileSync and appendFileSync beside `encoding: 'utf8'`. Leave out the encoding.";

export function* readFile(job: Job, target: unknown, settings?: unknown): Steps<Buffer | string> {
  const options = optionsOf(settings);
  const signal = job.form === 'sync' ? undefined : options.signal;
  throwIfAborted(signal);
  const fd = typeof target === 'number' ? target : yield* open(job, target, options.flag);
  let chunks: Buffer[];
  try {
    chunks = yield* readToEnd(job, fd, signal);
  } finally {
    if (fd !== target) yield* close(job, fd);
  }
  const encoding = options.encoding as BufferEncoding | undefined;
  const only = chunks.length === 1 ? chunks[0] : undefined;
  const bytes = only ?? Buffer.concat(chunks);
  if (encoding) return bytes.toString(encoding);
  return only ? Buffer.from(only) : bytes;
}

function* readToEnd({ kernel, form }: Job, fd: number, signal: AbortSignal | undefined): Steps<Buffer[]> {
  const { inode } = yield* onDescriptor('fstat', fd, () => kernel.descriptors.get(fd));
  const size = inode.kind === 'file' ? kernel.disk.size(inode) : 0;
  if (size > LARGEST_READ)
    throw codedError('ERR_FS_FILE_TOO_LARGE', `File size (${size}) is greater than 2 GiB`, RangeError);
  const chunks: Buffer[] = [];
  // Like Node, this stops at the size that it saw, unless that was zero.
  for (let left = size || Infinity; left > 0;) {
    throwIfAborted(signal);
    const length = form === 'sync' ? left : Math.min(left, CHUNK);
    const chunk = yield* onDescriptor('read', fd, () => files.read(kernel, fd, length, files.CURRENT));
    if (chunk.length === 0) break;
    chunks.push(chunk);
    left -= chunk.length;
  }
  return chunks;
}

export function writeFile(job: Job, target: unknown, data: unknown, settings?: unknown): Steps<void> {
  return writeWhole(job, target, data, settings, 'w');
}

export function appendFile(job: Job, target: unknown, data: unknown, settings?: unknown): Steps<void> {
  return writeWhole(job, target, data, settings, 'a');
}

function* writeWhole(job: Job, target: unknown, data: unknown, settings: unknown, flag: string): Steps<void> {
  const options = optionsOf(settings);
  const asksFlush = boolean(options.flush ?? undefined);
  const flushes = asksFlush && !ignoresFlush(job, target, data, options);
  if (asksFlush && !flushes)
    job.boot.caveats.add('flush-option-ignored', job.form === 'promise' ? HANDLE_IGNORES_FLUSH : SYNC_IGNORES_FLUSH);
  const isWhole = typeof data === 'string' || ArrayBuffer.isView(data);
  expect(isWhole || (job.form === 'promise' && isIterable(data)));
  const bytes = isWhole ? encode(data, options) : undefined;
  const signal = job.form === 'sync' ? undefined : options.signal;
  throwIfAborted(signal);
  const fd = typeof target === 'number' ? target : yield* open(job, target, options.flag || flag, options.mode);
  try {
    if (bytes) yield* writeAll(job, fd, bytes, signal);
    else yield* writeEach(job, fd, data as AsyncIterable<unknown>, options);
    if (flushes) yield* fsync(job, fd);
  } finally {
    if (fd !== target) yield* close(job, fd);
  }
}

/** Where Node takes `flush: true` and does not flush. To flush here would hide a real loss. */
function ignoresFlush({ form }: Job, target: unknown, data: unknown, { encoding }: CallOptions): boolean {
  if (form === 'promise') return typeof target === 'number';
  return form === 'sync' && FORGETS_FLUSH && typeof data === 'string' && (encoding === 'utf8' || encoding === 'utf-8');
}

function* writeAll(job: Job, fd: number, bytes: Uint8Array, signal: AbortSignal | undefined): Steps<void> {
  throwIfAborted(signal);
  if (bytes.length === 0 && job.form === 'callback') yield* writeBytes(job, fd, bytes, files.CURRENT);
  const most = job.form === 'promise' ? CHUNK : bytes.length;
  for (let written = 0; written < bytes.length;) {
    throwIfAborted(signal);
    written += yield* writeBytes(job, fd, bytes.subarray(written, written + most), files.CURRENT);
  }
}

function* writeEach(job: Job, fd: number, source: AsyncIterable<unknown>, options: CallOptions): Steps<void> {
  throwIfAborted(options.signal);
  const pieces = (async function* (): AsyncGenerator {
    yield* source;
  })();
  try {
    for (;;) {
      const { done, value } = yield* awaited(pieces.next());
      if (done) return;
      yield* writeAll(job, fd, encode(value, options), options.signal);
      throwIfAborted(options.signal);
    }
  } finally {
    yield* awaited(pieces.return(undefined));
  }
}

function encode(data: unknown, { encoding }: CallOptions): Uint8Array {
  return ArrayBuffer.isView(data) ? bytesIn(data) : Buffer.from(data as string, (encoding || 'utf8') as BufferEncoding);
}

function isIterable(data: unknown): boolean {
  return typeof data === 'object' && data !== null && (Symbol.iterator in data || Symbol.asyncIterator in data);
}
