import fs from 'node:fs';
import { ignoring, systemCode } from '../errors.ts';
import { flushDirectory, withFile } from '../generations/files.ts';
import type { Locks } from './locks.ts';
import { removeAbandonedScratch, withScratch } from './scratch.ts';

export interface Probe {
  readonly name: string;
  readonly passed: boolean;
  /** The error code of a call that failed. */
  readonly error?: string;
}

/** Two unused paths, their directory, and the kernel's locks. */
type Attempt = (a: string, b: string, dir: string, locks: Locks | undefined) => boolean;

function identity(path: string): string {
  const { dev, ino } = fs.statSync(path, { bigint: true });
  return `${dev}:${ino}`;
}

/** Each says whether the filesystem did what the store relies on. */
const PROBES: Record<string, Attempt> = {
  'exclusive create': (a) => {
    fs.writeFileSync(a, 'first', { flag: 'wx' });
    ignoring(['EEXIST'], () => fs.writeFileSync(a, 'second', { flag: 'wx' }));
    return fs.readFileSync(a, 'utf8') === 'first';
  },
  'replacing rename': (a, b) => {
    fs.writeFileSync(a, 'new');
    fs.writeFileSync(b, 'old');
    fs.renameSync(a, b);
    return fs.readFileSync(b, 'utf8') === 'new' && !fs.lstatSync(a, { throwIfNoEntry: false });
  },
  'hard links': (a, b) => {
    fs.writeFileSync(a, 'shared');
    fs.linkSync(a, b);
    const same = identity(a) === identity(b);
    fs.unlinkSync(a);
    return same && fs.readFileSync(b, 'utf8') === 'shared';
  },
  'file fsync': (a) => {
    fs.writeFileSync(a, 'flushed');
    withFile(fs, a, 'r+', (fd) => fs.fsyncSync(fd));
    return true;
  },
  'directory fsync': (_a, _b, dir) => {
    flushDirectory(fs, dir);
    return true;
  },
  locks: (a, _b, _dir, locks) => {
    if (!locks) return false;
    const canShare = (): boolean => withFile(fs, a, 'r', (fd) => locks.tryLock(fd, 'shared'));
    return withFile(fs, a, 'w', (fd) => locks.tryLock(fd, 'exclusive') && !canShare()) && canShare();
  },
  'file identity': (a, b) => {
    fs.writeFileSync(a, '');
    const before = identity(a);
    fs.renameSync(a, b);
    fs.writeFileSync(a, '');
    return identity(b) === before && identity(a) !== before;
  },
};

function failure(name: string, thrown: unknown): Probe {
  const error = systemCode(thrown);
  if (error === undefined) throw thrown;
  return { name, passed: false, error };
}

/** Tries each call in a scratch folder inside `dir`, which is gone afterwards. */
export function runProbes(dir: string, locks: Locks | undefined): Probe[] {
  removeAbandonedScratch(dir, locks);
  const probeAll = (scratch: string): Probe[] =>
    Object.entries(PROBES).map(([name, probe], at) => {
      try {
        return { name, passed: probe(`${scratch}/${at}a`, `${scratch}/${at}b`, scratch, locks) };
      } catch (error) {
        return failure(name, error);
      }
    });
  try {
    return withScratch(dir, locks, probeAll);
  } catch (error) {
    return [failure('create a directory', error)];
  }
}
