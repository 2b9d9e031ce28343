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

/** The addon's binary, without its package's wrapper. */
interface Binding {
  tryLock(fd: number, offset: number, length: number, exclusive: boolean): void;
}

const require = createRequire(import.meta.url);

function fromPackage(): Locks {
  const addon = require('fs-native-extensions') as Addon;
  return { tryLock: (fd, mode) => addon.tryLock(fd, { shared: mode === 'shared' }) };
}

/**
 * On Alpine the package looks for a build for musl, and has none. Its build for glibc uses only functions that musl
 * has too, and musl answers to glibc's name, so that one is loaded.
 */
function fromBinary(): Locks {
  const path = `fs-native-extensions/prebuilds/${process.platform}-${process.arch}/fs-native-extensions.node`;
  const binding = require(path) as Binding;
  const lock = (fd: number, exclusive: boolean): boolean => {
    binding.tryLock(fd, 0, 0, exclusive);
    return true;
  };
  return { tryLock: (fd, mode) => ignoring(['EAGAIN'], () => lock(fd, mode === 'exclusive')) ?? false };
}

let loaded: Locks | undefined;

/**
 * Open file description locks on Linux and `flock` on macOS: both die with their process.
 * Nothing if the addon that takes them does not load on this system.
 */
export function kernelLocks(): Locks | undefined {
  for (const load of [fromPackage, fromBinary]) {
    try {
      return (loaded ??= load());
    } catch (error) {
      // A failed read, as with no descriptor to spare, does not show that there is no addon.
      if (systemCode(error) && systemCode(error) !== 'ENOENT') throw error;
    }
  }
  return undefined;
}

const MOST_DESCRIPTORS_ON_WINDOWS = 8192;

/** False only if the kernel says that it has no such descriptor. */
function kernelMayKnow(fd: number): boolean {
  // There a lock on a directory gives EBADF too.
  if (process.platform === 'win32') return fd < MOST_DESCRIPTORS_ON_WINDOWS;
  const locks = kernelLocks();
  if (!locks) {
    const listed = (number: number): boolean =>
      nodeFs.lstatSync(`/dev/fd/${number}`, { throwIfNoEntry: false }) !== undefined;
    return listed(fd) || !listed(0);
  }
  try {
    locks.tryLock(fd, 'shared');
  } catch (error) {
    if (!systemCode(error)) throw error;
    return systemCode(error) !== 'EBADF';
  }
  return true;
}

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
    if (!kernelMayKnow(fd)) return false;
    // A made-up descriptor may happen to have the number of a real one.
    return fs === nodeFs || ignoring(['EBADF'], () => nodeFs.fstatSync(fd).ino) === fs.fstatSync(fd).ino;
  };
  return ignoring(['EACCES'], () => withFile(fs, nearestExisting(fs, path), READ_AT_ONCE, ask)) ?? true;
}
