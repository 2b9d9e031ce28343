import { posix, sep } from 'node:path';
import type { Inode } from '../../../faults/disk/view.ts';
import { textOfName } from '../../../faults/disk/tree.ts';
import * as names from '../../kernel/names.ts';
import { found, inodeAt, walk } from '../../kernel/resolve.ts';
import { boolean, expect, integer, settingsOf, simulatedPath } from '../arguments.ts';
import { codedError, codeOf, systemError } from '../errors.ts';
import type { SimulatedPath } from '../locate.ts';
import { RM_SYNC_IS_NATIVE, RMDIR_CAN_RECURSE } from '../quirks.ts';
import { awaited, onPath, unless, type Job, type Steps } from '../steps.ts';

const RETRIED = new Set(['EBUSY', 'EMFILE', 'ENOTEMPTY', 'EPERM']);

/** The only failures to which Node's C++ rmSync gives a code. */
const NATIVELY_NAMED = new Set(['EACCES', 'ENOTDIR', 'ENOTEMPTY', 'EPERM']);

interface Removal {
  readonly recursive: boolean;
  readonly force: boolean;
  readonly maxRetries: number;
  readonly retryDelay: number;
}

function removalOf(settings: unknown): Removal {
  const options = { recursive: false, force: false, maxRetries: 0, retryDelay: 100, ...settingsOf(settings) };
  return {
    recursive: boolean(options.recursive ?? null),
    force: boolean(options.force ?? null),
    maxRetries: integer(options.maxRetries, 0, 2 ** 32 - 1),
    retryDelay: integer(options.retryDelay, 0, 2 ** 31 - 1),
  };
}

function lstat({ kernel }: Job, path: SimulatedPath): Steps<Inode> {
  return onPath('lstat', path, () => inodeAt(kernel, path, 'keep'));
}

function removeEmpty({ kernel }: Job, path: SimulatedPath): Steps<void> {
  return onPath('rmdir', path, () => names.rmdir(kernel, path));
}

export function* rm(job: Job, value: unknown, settings?: unknown): Steps<void> {
  const path = simulatedPath(value);
  const removal = removalOf(settings);
  const isChecked = job.form !== 'sync' || !removal.force || !removal.recursive;
  const inode = !isChecked ? undefined : yield* removal.force ? unless('ENOENT', lstat(job, path)) : lstat(job, path);
  if (inode?.kind === 'directory' && !removal.recursive) {
    const info = { code: 'EISDIR', message: 'is a directory', path: path.given, syscall: 'rm' } as const;
    throw systemError('ERR_FS_EISDIR', 'Path is a directory', info);
  }
  yield* removeWithRetries(job, path, removal);
}

export function* rmdir(job: Job, value: unknown, settings?: unknown): Steps<void> {
  const path = simulatedPath(value);
  const removal = removalOf(settings);
  expect(RMDIR_CAN_RECURSE || settingsOf(settings).recursive === undefined);
  if (removal.recursive) {
    const follow = (): Inode => inodeAt(job.kernel, path);
    const inode = yield* job.form === 'promise' ? onPath('stat', path, follow) : lstat(job, path);
    if (inode.kind === 'directory') return yield* removeWithRetries(job, path, removal);
  }
  yield* removeEmpty(job, path);
}

function* removeWithRetries(job: Job, path: SimulatedPath, removal: Removal): Steps<void> {
  for (let retries = 1; ; retries++) {
    try {
      return yield* unless('ENOENT', removeTree(job, path, removal));
    } catch (thrown) {
      if (job.form === 'sync' && RM_SYNC_IS_NATIVE && !NATIVELY_NAMED.has(codeOf(thrown))) {
        throw Object.assign(codedError('', `Unknown error: ${codeOf(thrown)} '${path.given}'`), {
          path: path.given,
          syscall: 'rm',
        });
      }
      // Nothing else runs during a sync call, so waiting could change nothing.
      if (!RETRIED.has(codeOf(thrown)) || retries > removal.maxRetries || job.form === 'sync') throw thrown;
      yield* awaited(new Promise((resolve) => setTimeout(resolve, retries * removal.retryDelay)));
    }
  }
}

function* removeTree(job: Job, path: SimulatedPath, removal: Removal): Steps<void> {
  const { kernel } = job;
  const inode = yield* onPath('lstat', path, () => found(walk(kernel, path, 'keep')));
  const isNative = job.form === 'sync' && RM_SYNC_IS_NATIVE;
  if (inode === 'ENOENT' || (inode === 'ENOTDIR' && isNative)) return;
  if (typeof inode === 'string' || inode.kind !== 'directory')
    return yield* onPath('unlink', path, () => names.unlink(kernel, path));
  try {
    if (!isNative) return yield* removeEmpty(job, path);
  } catch (thrown) {
    const code = codeOf(thrown);
    if (code === 'ENOTDIR' && job.form !== 'sync') return;
    if (code !== 'ENOTEMPTY' && code !== 'EPERM') throw thrown;
  }
  const children = yield* onPath('scandir', path, () => kernel.disk.list(names.openDirectory(kernel, path)));
  const branches = children.map((name) => removeWithRetries(job, childOf(path, name), removal));
  if (job.form === 'sync') for (const branch of branches) yield* branch;
  else if (branches.length > 0) yield branches;
  yield* removeEmpty(job, path);
}

function childOf(parent: SimulatedPath, name: string): SimulatedPath {
  const text = textOfName(name);
  return {
    ...parent,
    names: [...parent.names, name],
    slash: false,
    text: posix.join(parent.text, text),
    given: parent.given + sep + text,
  };
}
