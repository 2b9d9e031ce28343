// Probes run in a scratch folder, and the next preflight removes the folder of one that was killed. A pid cannot tell
// whether a prober lives: it may be in another container. So each holds a kernel lock on a file beside its folder,
// from before the folder is made until after it is gone.
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import { ignoring } from '../errors.ts';
import { withFile } from '../generations/files.ts';
import type { Locks } from './locks.ts';

const PREFIX = '.powercut-preflight-';
const LOCK = '.lock';
/** The second form is that of release 0.1.0, which takes no lock. */
const SCRATCH = /^\.powercut-preflight-([0-9a-f]{24}(\.lock)?|\d+-\w{6})$/;
/** A folder with no lock is judged by its age. Probes take well under a second. */
const ABANDONED_AFTER_MS = 3_600_000;

export function isScratchName(name: string): boolean {
  return SCRATCH.test(name);
}

function remove(folder: string): void {
  fs.rmSync(folder, { recursive: true, force: true });
  fs.rmSync(folder + LOCK, { force: true });
}

function removeIfAbandoned(path: string, locks: Locks | undefined): void {
  if (path.endsWith(LOCK)) {
    withFile(fs, path, fs.constants.O_RDWR | fs.constants.O_NOFOLLOW, (fd) => {
      if (locks?.tryLock(fd, 'exclusive')) remove(path.slice(0, -LOCK.length));
    });
  } else if (!fs.lstatSync(path + LOCK, { throwIfNoEntry: false })) {
    if (Date.now() - fs.lstatSync(path).mtimeMs > ABANDONED_AFTER_MS) remove(path);
  }
}

export function removeAbandonedScratch(dir: string, locks: Locks | undefined): void {
  for (const name of ignoring('any', () => fs.readdirSync(dir).filter(isScratchName)) ?? []) {
    ignoring('any', () => removeIfAbandoned(`${dir}/${name}`, locks));
  }
}

/** False if another preflight took the new lock file for an abandoned one first. */
function claim(path: string, fd: number, locks: Locks | undefined): boolean {
  const locked = ignoring('any', () => locks?.tryLock(fd, 'exclusive'));
  if (locked !== undefined) return locked && fs.lstatSync(path, { throwIfNoEntry: false }) !== undefined;
  // A lock that cannot be held would tell others that this prober is dead.
  fs.rmSync(path, { force: true });
  return true;
}

/** Runs `work` in a new folder inside `dir`, which is gone afterwards. */
export function withScratch<T extends object>(dir: string, locks: Locks | undefined, work: (folder: string) => T): T {
  const folder = `${dir}/${PREFIX}${randomBytes(12).toString('hex')}`;
  const result = withFile(fs, folder + LOCK, 'wx', (fd) => {
    try {
      if (!claim(folder + LOCK, fd, locks)) return undefined;
      fs.mkdirSync(folder, 0o700);
      return work(folder);
    } finally {
      ignoring('any', () => remove(folder));
    }
  });
  return result ?? withScratch(dir, locks, work);
}
