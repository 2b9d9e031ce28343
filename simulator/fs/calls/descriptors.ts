import { fail } from '../../kernel/errno.ts';
import * as files from '../../kernel/files.ts';
import { bytesIn, expect, flagsOf, integer, modeOf, simulatedPath, type CallOptions } from '../arguments.ts';
import { isSystemFailure } from '../errors.ts';
import type { Transfer } from '../forms.ts';
import { HANDLE_READS_AT_BIGINT, TRUNCATE_TAKES_DESCRIPTOR } from '../quirks.ts';
import { onDescriptor, onPath, type Job, type Steps } from '../steps.ts';

const DEFAULT_READ = 16_384;

export function* open({ kernel }: Job, value: unknown, flags?: unknown, mode?: unknown): Steps<number> {
  const path = simulatedPath(value);
  const openFlags = flagsOf(flags);
  const openMode = modeOf(mode, 0o666);
  return yield* onPath('open', path, () => files.open(kernel, path, openFlags, openMode), !files.mayChange(openFlags));
}

export function close({ kernel }: Job, fd: number): Steps<void> {
  return onDescriptor('close', fd, () => kernel.descriptors.close(fd));
}

export function fsync(job: Job, fd: number): Steps<void> {
  return flush(job, fd, 'fsync');
}

export function fdatasync(job: Job, fd: number): Steps<void> {
  return flush(job, fd, 'fdatasync');
}

/** A flush may start at once and end much later: it covers only what came before, and counts only when it ends. */
function flush({ kernel, form, boot }: Job, fd: number, call: 'fsync' | 'fdatasync'): Steps<void> {
  // If the process only waits for it, what another does meanwhile might as well come after it. That is an order of its own.
  const began = form === 'sync' && !boot.hasPendingCalls ? undefined : kernel.disk.beginFlush();
  return onDescriptor(call, fd, () => files.flush(kernel, fd, call, began ?? kernel.disk.beginFlush()), true);
}

export function* ftruncate({ kernel }: Job, fd: number, length: unknown = 0): Steps<void> {
  const size = Math.max(0, integer(length));
  yield* onDescriptor('ftruncate', fd, () => files.ftruncate(kernel, fd, size));
}

export function* truncate(job: Job, target: unknown, length: unknown = 0): Steps<void> {
  if (typeof target === 'number') {
    expect(TRUNCATE_TAKES_DESCRIPTOR);
    return yield* ftruncate(job, target, length);
  }
  if (job.form === 'callback') integer(length);
  const fd = yield* open(job, target, 'r+');
  try {
    yield* ftruncate(job, fd, length);
  } finally {
    yield* close(job, fd);
  }
}

export function* read(job: Job, fd: number, first?: unknown, ...rest: unknown[]): Steps<Transfer> {
  let [offset, length, position] = rest;
  let buffer = first;
  let options: unknown;
  if (!ArrayBuffer.isView(first)) {
    expect(job.form !== 'sync');
    options = first ?? {};
    buffer = (options as CallOptions).buffer ?? Buffer.alloc(DEFAULT_READ);
  } else if ((typeof offset === 'object' && offset !== null) || (rest.length <= 1 && job.form !== 'promise')) {
    options = offset ?? {};
  }
  expect(ArrayBuffer.isView(buffer) && (options === undefined || typeof options === 'object'));
  if (options) ({ offset, length, position } = options as CallOptions);
  const start = integer(offset ?? 0, 0);
  const room = buffer.byteLength - start;
  const takesRoom = job.form === 'promise' ? length == null : options !== undefined && length === undefined;
  const count = takesRoom ? room : (length as number) | 0;
  if (count === 0) return [0, buffer];
  integer(count, 0, room);
  const from = readPosition(job, position);
  const into = bytesIn(buffer);
  return yield* onDescriptor('read', fd, (): Transfer => {
    const bytes = files.read(job.kernel, fd, count, from);
    into.set(bytes, start);
    return [bytes.length, buffer];
  });
}

function readPosition(job: Job, position: unknown): number {
  if (job.form === 'promise' && !HANDLE_READS_AT_BIGINT) return positionOf(position);
  if (typeof position !== 'bigint') return integer(position ?? files.CURRENT, files.CURRENT);
  expect(position < 2n ** 63n && (position >= -1n || !HANDLE_READS_AT_BIGINT));
  return Math.max(files.CURRENT, Number(position));
}

function positionOf(position: unknown): number {
  return Number.isSafeInteger(position) ? Math.max(files.CURRENT, position as number) : files.CURRENT;
}

function viewsOf(buffers: unknown): Uint8Array[] {
  expect(Array.isArray(buffers) && buffers.every((buffer) => ArrayBuffer.isView(buffer)));
  return buffers.map(bytesIn);
}

export function* readv({ kernel }: Job, fd: number, buffers: unknown, position?: unknown): Steps<Transfer> {
  const views = viewsOf(buffers);
  const length = views.reduce((sum, view) => sum + view.length, 0);
  const bytes = yield* onDescriptor('read', fd, () =>
    views.length === 0 ? fail('EINVAL') : files.read(kernel, fd, length, positionOf(position)),
  );
  let start = 0;
  for (const view of views) view.set(bytes.subarray(start, (start += view.length)));
  return [bytes.length, buffers];
}

export function* write(job: Job, fd: number, data: unknown, ...rest: unknown[]): Steps<Transfer> {
  if (job.form === 'promise' && (data as ArrayBufferView | undefined)?.byteLength === 0) return [0, data];
  if (typeof data === 'string') {
    const encoding = Buffer.isEncoding(rest[1] as string) ? (rest[1] as BufferEncoding) : 'utf8';
    expect(encoding !== 'hex' || data.length % 2 === 0);
    return [yield* writeBytes(job, fd, Buffer.from(data, encoding), positionOf(rest[0])), data];
  }
  expect(ArrayBuffer.isView(data));
  let [offset, length, position] = rest;
  if (typeof offset === 'object') ({ offset, length, position } = (offset ?? {}) as CallOptions);
  const start = integer(offset ?? 0, 0, data.byteLength);
  const room = data.byteLength - start;
  const count = typeof length === 'number' ? integer(length, 0, room) : room;
  return [yield* writeBytes(job, fd, bytesIn(data).subarray(start, start + count), positionOf(position)), data];
}

export function* writev(job: Job, fd: number, buffers: unknown, position?: unknown): Steps<Transfer> {
  const views = viewsOf(buffers);
  if (views.length === 0) return [0, buffers];
  return [yield* writeBytes(job, fd, views, positionOf(position)), buffers];
}

/**
 * One write request. libuv retries a short write, and if the retry fails it reports the short count and no error.
 * The bytes are taken when the request runs, so a buffer that is reused too early shows.
 */
export function writeBytes(
  { kernel }: Job,
  fd: number,
  data: Uint8Array | Uint8Array[],
  position: number,
): Steps<number> {
  const perform = (): number => {
    const bytes = Array.isArray(data) ? Buffer.concat(data) : data;
    let total = files.write(kernel, fd, bytes, position);
    try {
      for (let last = total; last > 0 && total < bytes.length; total += last) {
        last = files.write(
          kernel,
          fd,
          bytes.subarray(total),
          position === files.CURRENT ? files.CURRENT : position + total,
        );
      }
    } catch (thrown) {
      if (!isSystemFailure(thrown)) throw thrown;
    }
    return total;
  };
  return onDescriptor('write', fd, perform, files.flushesWrites(kernel.descriptors.find(fd)));
}
