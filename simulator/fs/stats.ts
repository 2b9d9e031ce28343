import { PAGE, type Inode } from '../../faults/disk/view.ts';
import { DEVICE, FILESYSTEM_STATUS, statusOf } from '../kernel/status.ts';
import { real } from './real-fs.ts';
import type { Job } from './steps.ts';

const TIMES = ['atime', 'mtime', 'ctime', 'birthtime'] as const;

// Node does not export all of these classes, and their fields differ by version, so samples stand in.
const SAMPLE = real.statSync('/');
const STATS: object = Object.getPrototypeOf(SAMPLE);
const BIGINT_STATS: object = Object.getPrototypeOf(real.statSync('/', { bigint: true }));
const FILESYSTEM_SAMPLE = real.statfsSync('/');
const HAS_OWN_DATES = Object.hasOwn(SAMPLE, 'atime');

/** From Node 26, where `mtimeInstant` and its kin find the nanoseconds of their second. */
const NANOSECOND_FIELDS = Object.getOwnPropertySymbols(SAMPLE).flatMap((key) =>
  TIMES.filter((time) => String(key).toLowerCase().endsWith(`partial${time}ns)`)).map((time) => ({ key, time })),
);

// The virtual `Date` is a proxy, and slow to construct.
const RealDate = Date;

const COUNT_LINKS = Symbol('count links');

type Fields = Record<string, unknown> & { [COUNT_LINKS]: () => unknown };

const LAZY_NLINK: PropertyDescriptor & ThisType<Fields> = {
  enumerable: true,
  configurable: true,
  get(): unknown {
    return this[COUNT_LINKS]();
  },
  set(value: unknown): void {
    Object.defineProperty(this, 'nlink', { value, writable: true });
  },
};

export function statsOf({ boot, kernel }: Job, inode: Inode, bigint: boolean): unknown {
  const status = statusOf(kernel, inode);
  const number = bigint ? BigInt : Number;
  const stats: Fields = Object.create(bigint ? BIGINT_STATS : STATS);
  let links: number | undefined;
  // A boot that has ended may put no more questions to its disk.
  Object.defineProperty(stats, COUNT_LINKS, { value: () => number((links ??= boot.alive ? status.links() : 1)) });
  stats.dev = number(inode.isTemporary ? DEVICE - 1 : DEVICE);
  stats.mode = number(status.mode);
  Object.defineProperty(stats, 'nlink', LAZY_NLINK);
  stats.uid = number(status.uid);
  stats.gid = number(status.gid);
  stats.rdev = number(0);
  stats.blksize = number(PAGE);
  stats.ino = number(status.ino);
  stats.size = number(status.size);
  stats.blocks = number(status.blocks);
  const milliseconds = bigint ? (time: number): bigint => BigInt(Math.trunc(time)) : Number;
  stats.atimeMs = milliseconds(status.atime);
  stats.mtimeMs = milliseconds(status.mtime);
  stats.ctimeMs = milliseconds(status.ctime);
  stats.birthtimeMs = milliseconds(status.birthtime);
  if (bigint) for (const time of TIMES) stats[`${time}Ns`] = nanosecondsOf(status[time]);
  for (const { key, time } of bigint ? [] : NANOSECOND_FIELDS) {
    Object.defineProperty(stats, key, { value: Number(nanosecondsOf(status[time]) % 1_000_000_000n) });
  }
  if (HAS_OWN_DATES) {
    stats.atime = dateOf(stats.atimeMs);
    stats.mtime = dateOf(stats.mtimeMs);
    stats.ctime = dateOf(stats.ctimeMs);
    stats.birthtime = dateOf(stats.birthtimeMs);
  }
  return stats;
}

function nanosecondsOf(milliseconds: number): bigint {
  const whole = Math.floor(milliseconds);
  return BigInt(whole) * 1_000_000n + BigInt(Math.round((milliseconds - whole) * 1e6));
}

function dateOf(milliseconds: unknown): Date {
  return new RealDate(Math.round(Number(milliseconds)));
}

export function filesystemStats(bigint: boolean): unknown {
  const stats = Object.create(Object.getPrototypeOf(FILESYSTEM_SAMPLE));
  for (const key of Object.keys(FILESYSTEM_SAMPLE))
    stats[key] = (bigint ? BigInt : Number)(FILESYSTEM_STATUS[key] ?? 0);
  return stats;
}
