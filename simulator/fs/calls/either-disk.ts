import type { Stats } from 'node:fs';
import type { Inode } from '../../../faults/disk/view.ts';
import { inodeAt } from '../../kernel/resolve.ts';
import type { AnyFunction } from '../../process/patches/patch.ts';
import { forRealDisk, locate } from '../locate.ts';
import { real } from '../real-fs.ts';
import { nextTurn, onPath, type Job, type Steps } from '../steps.ts';
import { chmod, stat, utimes } from './attributes.ts';
import { mkdir, readdir } from './directories.ts';
import { readlink, symlink, unlink } from './names.ts';

const SIMULATED = {
  mkdir,
  readdir,
  readlink,
  symlink,
  unlink,
  chmod: chmod('chmod', 'follow'),
  stat: stat('stat', 'follow'),
  utimes: utimes('utime', 'follow'),
};

/** One step of a copy, on whichever disk its path is. */
export function* onEitherDisk<T = void>(job: Job, name: keyof typeof SIMULATED, ...args: unknown[]): Steps<T> {
  const index = name === 'symlink' ? 1 : 0;
  if (locate(args[index])) return yield* (SIMULATED[name] as (job: Job, ...args: unknown[]) => Steps<T>)(job, ...args);
  yield* nextTurn();
  return (real[`${name}Sync`] as AnyFunction)(...args.with(index, forRealDisk(args[index], job.boot.cwd))) as T;
}

/** As much of stat as a copy needs: no size and no times, which would be questions to a crashed disk. */
export interface FileIdentity {
  readonly id: string;
  readonly kind: Inode['kind'] | 'special';
  readonly mode: number;
}

export function* identify(job: Job, value: string, follows: boolean): Steps<FileIdentity> {
  const { kernel } = job;
  const path = locate(value);
  if (path) {
    const inode = yield* onPath(follows ? 'stat' : 'lstat', path, () =>
      inodeAt(kernel, path, follows ? 'follow' : 'keep'),
    );
    return { id: String(inode.id), kind: inode.kind, mode: kernel.disk.attribute(inode, 'mode') };
  }
  yield* nextTurn();
  const stats: Stats = (follows ? real.statSync : real.lstatSync)(forRealDisk(value, job.boot.cwd) as string);
  const kind = stats.isFile()
    ? 'file'
    : stats.isDirectory()
      ? 'directory'
      : stats.isSymbolicLink()
        ? 'symlink'
        : 'special';
  return { id: `${stats.dev}:${stats.ino}`, kind, mode: stats.mode };
}
