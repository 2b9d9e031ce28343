import fs from 'node:fs';
import { ignoring, systemCode } from '../errors.ts';
import { flushDirectory, withFile } from '../generations/files.ts';
import { kernelLocks } from './locks.ts';

export interface Probe {
  readonly name: string;
  readonly passed: boolean;
  /** The error code of a call that failed. */
  readonly error?: string;
}

const PREFIX = '.powercut-preflight-';

function identity(path: string): string {
  const { dev, ino } = fs.statSync(path, { bigint: true });
  return `${dev}:${ino}`;
}

/** Each gets two unused paths and their directory, and says whether the filesystem did what the store relies on. */
const PROBES: Record<string, (a: string, b: string, dir: string) => boolean> = {
  'exclusive create': (a) => {
    fs.writeFileSync(a, 'first', { flag: 'wx' });
    ignoring(['EEXIST'], () => fs.writeFileSync(a, 'second', { flag: 'wx' }));
    return fs.readFileSync(a, 'utf8') === 'first';
  },
  'replacing rename': (a, b) => {
    fs.writeFileSync(a, 'new');
    fs.writeFileSync(b, 'old');
    fs.renameSync(a, b);
    return fs.readFileSync(b, 'utf8') === 'new' && !fs.existsSync(a);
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
  locks: (a) => {
    const canShare = (): boolean => withFile(fs, a, 'r', (fd) => kernelLocks.tryLock(fd, 'shared'));
    return withFile(fs, a, 'w', (fd) => kernelLocks.tryLock(fd, 'exclusive') && !canShare()) && canShare();
  },
  'file identity': (a, b) => {
    fs.writeFileSync(a, '');
    const before = identity(a);
    fs.renameSync(a, b);
    fs.writeFileSync(a, '');
    return identity(b) === before && identity(a) !== before;
  },
};

function attempt(name: string, work: () => boolean): Probe {
  try {
    return { name, passed: work() };
  } catch (thrown) {
    const error = systemCode(thrown);
    if (error === undefined) throw thrown;
    return { name, passed: false, error };
  }
}

/** Removes the scratch folders of probes whose process was killed. */
function removeOrphans(dir: string): void {
  for (const name of fs.readdirSync(dir)) {
    const pid = name.startsWith(PREFIX) ? /^([1-9]\d{0,8})-\w{6}$/.exec(name.slice(PREFIX.length))?.[1] : undefined;
    if (pid === undefined || ignoring(['ESRCH'], () => ignoring(['EPERM'], () => process.kill(Number(pid), 0)) ?? true))
      continue;
    fs.rmSync(`${dir}/${name}`, { recursive: true, force: true });
  }
}

/** Tries each call in a scratch folder inside `dir`, which is gone afterwards. */
export function runProbes(dir: string): Probe[] {
  ignoring('any', () => removeOrphans(dir));
  let scratch = '';
  const made = attempt(
    'create a directory',
    () => (scratch = fs.mkdtempSync(`${dir}/${PREFIX}${process.pid}-`)) !== '',
  );
  if (!made.passed) return [made];
  try {
    return Object.entries(PROBES).map(([name, probe], at) =>
      attempt(name, () => probe(`${scratch}/${at}a`, `${scratch}/${at}b`, scratch)),
    );
  } finally {
    fs.rmSync(scratch, { recursive: true, force: true });
  }
}
