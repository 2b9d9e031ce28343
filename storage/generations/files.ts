import { hash } from 'node:crypto';
import { constants } from 'node:fs';
import type * as nodeFs from 'node:fs';
import { dirname, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { ignoring, StoreError } from '../errors.ts';

export const CALLS = [
  'closeSync',
  'fstatSync',
  'fsyncSync',
  'linkSync',
  'lstatSync',
  'mkdirSync',
  'openSync',
  'readdirSync',
  'readSync',
  'renameSync',
  'rmdirSync',
  'statSync',
  'unlinkSync',
  'writeSync',
] as const;

/** The part of `node:fs` that the store calls. */
export type FileSystem = Pick<typeof nodeFs, (typeof CALLS)[number]>;

/** A FIFO cannot hold such an open for ever. */
export const READ_AT_ONCE = constants.O_RDONLY | constants.O_NONBLOCK;
/** A link cannot lead a read out of its generation. */
const READ = READ_AT_ONCE | constants.O_NOFOLLOW;
export const ABSENT = ['ENOENT', 'ENOTDIR', 'ELOOP'];

export function sha256(bytes: Uint8Array | string): string {
  return hash('sha256', bytes, 'hex');
}

export function absolutePath(dir: string | URL, what = 'dir'): string {
  if (dir instanceof URL && dir.protocol === 'file:') return resolve(fileURLToPath(dir));
  if (typeof dir === 'string' && dir !== '' && !dir.includes('\0')) return resolve(dir);
  throw new StoreError('INVALID_ARGUMENT', `${what} must be a path or a file URL`);
}

export function withFile<T>(fs: FileSystem, path: string, flags: string | number, work: (fd: number) => T): T {
  const fd = fs.openSync(path, flags);
  try {
    return work(fd);
  } finally {
    fs.closeSync(fd);
  }
}

/** The bytes of a regular file, or nothing if there is none. `check` may refuse before memory is taken. */
export function readFile(fs: FileSystem, path: string, check: (stats: nodeFs.Stats) => void): Buffer | undefined {
  return ignoring(ABSENT, () =>
    withFile(fs, path, READ, (fd) => {
      const stats = fs.fstatSync(fd);
      if (!stats.isFile()) return undefined;
      check(stats);
      const bytes = Buffer.allocUnsafe(stats.size);
      for (let done = 0; done < bytes.length;) {
        const count = fs.readSync(fd, bytes, done, Math.min(bytes.length - done, 2 ** 30), done);
        if (count === 0) return bytes.subarray(0, done);
        done += count;
      }
      return bytes;
    }),
  );
}

/** Writes a file, which by default must not exist, and flushes it. A full disk first shows as a short count. */
export function writeFlushed(fs: FileSystem, path: string, bytes: Uint8Array, flags = 'wx'): void {
  withFile(fs, path, flags, (fd) => {
    for (let done = 0; done < bytes.length;) {
      const count = fs.writeSync(fd, bytes, done, Math.min(bytes.length - done, 2 ** 30));
      if (count === 0) throw Object.assign(new Error(`ENOSPC: nothing was written to '${path}'`), { code: 'ENOSPC' });
      done += count;
    }
    fs.fsyncSync(fd);
  });
}

export function flushDirectory(fs: FileSystem, path: string): void {
  withFile(fs, path, 'r', (fd) => fs.fsyncSync(fd));
}

/**
 * Makes a directory and keeps its name. Every ancestor on its filesystem is flushed, since an attempt
 * that was killed may have made any of them.
 */
export function makeDurableDirectory(fs: FileSystem, path: string, mode = 0o777): void {
  const made = fs.mkdirSync(path, { recursive: true, mode }) !== undefined;
  try {
    const { dev } = fs.statSync(path);
    for (
      let child = path;
      dirname(child) !== child && fs.statSync(dirname(child)).dev === dev;
      child = dirname(child)
    ) {
      ignoring(['EACCES', 'EPERM', 'EINVAL', 'EROFS'], () => flushDirectory(fs, dirname(child)));
    }
  } catch (error) {
    // A second flush of the same name would succeed and keep nothing, so the next attempt must make it anew.
    if (made) ignoring('any', () => fs.rmdirSync(path));
    throw error;
  }
}
