import nodeFs from 'node:fs';
import { createRequire } from 'node:module';
import { dirname } from 'node:path';
import { ignoring, systemCode } from '../errors.ts';
import { READ_AT_ONCE, withFile } from '../generations/files.ts';
import type { FileSystem } from '../generations/files.ts';

export interface Locks {
  /** Locks the whole file without waiting. The lock belongs to the descriptor, and ends when that is closed. */
  tryLock(fd: number, mode: 'shared' | 'exclusive'): boolean;
}

interface Addon {
  tryLock(fd: number, options: { shared: boolean }): boolean;
}

let addon: Addon | undefined;

/** Open file description locks on Linux and `flock` on macOS: both die with their process. */
export const kernelLocks: Locks = {
  tryLock(fd, mode) {
    addon ??= createRequire(import.meta.url)('fs-native-extensions') as Addon;
    return addon.tryLock(fd, { shared: mode === 'shared' });
  },
};

function nearestExisting(fs: FileSystem, path: string): string {
  const found = ignoring(['ENOENT', 'ENOTDIR'], () => fs.statSync(path, { throwIfNoEntry: false }));
  return found || dirname(path) === path ? path : nearestExisting(fs, dirname(path));
}

/**
 * Whether the descriptors that `fs` gives for `path` are the kernel's. The kernel itself is asked, since a wrapper
 * of `node:fs` must keep its locks and admission, while `node:fs` itself may lead to a simulated disk.
 */
export function isKernelPath(fs: FileSystem, path: string): boolean {
  const ask = (fd: number): boolean => {
    try {
      kernelLocks.tryLock(fd, 'shared');
    } catch (error) {
      if (systemCode(error) === 'EBADF') return false;
      if (!systemCode(error)) throw error;
    }
    // A made-up descriptor may happen to have the number of a real one.
    return fs === nodeFs || ignoring(['EBADF'], () => nodeFs.fstatSync(fd).ino) === fs.fstatSync(fd).ino;
  };
  return ignoring(['EACCES'], () => withFile(fs, nearestExisting(fs, path), READ_AT_ONCE, ask)) ?? true;
}
