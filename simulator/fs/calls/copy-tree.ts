import type { Stats } from 'node:fs';
import { constants } from 'node:os';
import { dirname, isAbsolute, join, resolve, sep } from 'node:path';
import { isPromise } from 'node:util/types';
import { boolean, expect, settingsOf, smallModeOf } from '../arguments.ts';
import { codedError, systemError } from '../errors.ts';
import { refuseCall } from '../job.ts';
import { workingDirectory } from '../locate.ts';
import { CP_MINDS_DIRECTORIES, CP_REPLACES_EQUAL_LINK, CP_SYNC_IS_NATIVE } from '../quirks.ts';
import { awaited, unless, type Job, type Steps } from '../steps.ts';
import { copyFile } from './copy-file.ts';
import { identify, onEitherDisk, type FileIdentity } from './either-disk.ts';
import { textOf } from './names.ts';

const SWITCHES = {
  dereference: false,
  errorOnExist: false,
  force: true,
  preserveTimestamps: false,
  recursive: false,
  verbatimSymlinks: false,
};

type Copying = typeof SWITCHES & {
  /** Node's C++ copy of a tree overwrites files where they are, follows no link, and gives directories no mode. */
  inPlace?: boolean;
  mode?: unknown;
  filter?: (from: string, to: string) => unknown;
};

interface Pair {
  readonly from: string;
  readonly to: string;
  readonly source: FileIdentity;
  readonly target: FileIdentity | undefined;
}

const OBJECTIONS = {
  ERR_FS_CP_EINVAL: ['EINVAL', 'Invalid src or dest'],
  ERR_FS_CP_EEXIST: ['EEXIST', 'Target already exists'],
  ERR_FS_CP_DIR_TO_NON_DIR: ['EISDIR', 'Cannot overwrite non-directory with directory'],
  ERR_FS_CP_NON_DIR_TO_DIR: ['ENOTDIR', 'Cannot overwrite directory with non-directory'],
  ERR_FS_CP_SYMLINK_TO_SUBDIRECTORY: ['EINVAL', 'Cannot overwrite symlink in subdirectory of self'],
  ERR_FS_EISDIR: ['EISDIR', 'Path is a directory'],
} as const;

function objection(name: keyof typeof OBJECTIONS, path: string, message: string): Error {
  const [code, title] = OBJECTIONS[name];
  return systemError(name, title, { message, path, syscall: 'cp', code });
}

/** Either path may be on the real disk. */
export function* cp(job: Job, source: unknown, target: unknown, settings?: unknown): Steps<void> {
  const options = { ...SWITCHES, ...settingsOf(settings) } as Copying;
  for (const name of Object.keys(SWITCHES)) boolean(Reflect.get(options, name) ?? null);
  smallModeOf(options.mode);
  expect(!(options.dereference && options.verbatimSymlinks));
  expect(options.filter === undefined || typeof options.filter === 'function');
  const pair = yield* examine(job, textOf(source), textOf(target), options);
  if (!pair) return;
  if (job.form === 'sync' && CP_SYNC_IS_NATIVE) yield* checkAsNative(job, pair, options);
  yield* checkAncestors(job, pair);
  const parent = dirname(pair.to);
  if (!(yield* unless('ENOENT', identify(job, parent, true))))
    yield* onEitherDisk(job, 'mkdir', parent, { recursive: true });
  yield* copy(job, pair, options);
}

/** Nothing if the filter leaves the pair out. */
function* examine(job: Job, from: string, to: string, { filter, dereference }: Copying): Steps<Pair | undefined> {
  if (filter && !(yield* verdictOf(job, filter(from, to)))) return undefined;
  const source = yield* identify(job, from, dereference);
  const target = yield* unless('ENOENT', identify(job, to, dereference));
  const isDirectory = source.kind === 'directory';
  if (source.id === target?.id) throw objection('ERR_FS_CP_EINVAL', to, 'src and dest cannot be the same');
  if (target && isDirectory !== (target.kind === 'directory')) {
    if (isDirectory)
      throw objection('ERR_FS_CP_DIR_TO_NON_DIR', to, `cannot overwrite non-directory ${to} with directory ${from}`);
    throw objection('ERR_FS_CP_NON_DIR_TO_DIR', to, `cannot overwrite directory ${to} with non-directory ${from}`);
  }
  if (isDirectory && contains(from, to)) objectToSelf(from, to, to);
  return { from, to, source, target };
}

function* verdictOf(job: Job, answer: unknown): Steps<unknown> {
  if (job.form !== 'sync') return yield* awaited(answer);
  if (!isPromise(answer)) return answer;
  const message = 'Expected boolean to be returned from the "filter" function but got an instance of Promise.';
  throw codedError('ERR_INVALID_RETURN_VALUE', message, TypeError);
}

/** Node's C++ follows a link exactly when it was told not to, and takes one that it did not follow for a directory. */
function* checkAsNative(job: Job, { from }: Pair, { dereference, recursive }: Copying): Steps<void> {
  const { kind } = yield* identify(job, from, !dereference);
  if (kind !== 'file' && !recursive) objectToDirectory(job, from);
}

function objectToDirectory({ form }: Job, path: string): never {
  const error = objection('ERR_FS_EISDIR', path, `${path} is a directory (not copied)`);
  throw form === 'sync' ? Object.assign(error, { errno: constants.errno.EINVAL }) : error;
}

function* checkAncestors(job: Job, { from, to, source }: Pair): Steps<void> {
  const sourceParent = absolute(from, '..');
  for (
    let below = to, above = absolute(to, '..');
    above !== sourceParent && above !== dirname(above);
    below = above, above = dirname(above)
  ) {
    const ancestor = yield* unless('ENOENT', identify(job, above, true));
    if (!ancestor) return;
    if (ancestor.id === source.id) objectToSelf(from, below, below);
  }
}

function* copy(job: Job, pair: Pair, options: Copying): Steps<void> {
  const { kind } = pair.source;
  if (kind === 'special') refuseCall('cp of a device, socket or pipe');
  yield* (kind === 'directory' ? copyDirectory : kind === 'file' ? copyRegular : copyLink)(job, pair, options);
}

function* copyDirectory(job: Job, { from, to, source, target }: Pair, options: Copying): Steps<void> {
  if (!options.recursive) objectToDirectory(job, from);
  const mindsTarget = CP_MINDS_DIRECTORIES && job.form !== 'sync' && options.errorOnExist && !options.force;
  if (target && mindsTarget) throw objection('ERR_FS_CP_EEXIST', to, `${to} already exists`);
  const inPlace = job.form === 'sync' && CP_SYNC_IS_NATIVE && !options.filter;
  const below = inPlace ? { ...options, inPlace, dereference: false } : options;
  if (!target) yield* onEitherDisk(job, 'mkdir', to);
  for (const name of yield* onEitherDisk<string[]>(job, 'readdir', from)) {
    const child = yield* examine(job, join(from, name), join(to, name), below);
    if (child) yield* copy(job, child, below);
  }
  if (!target && !inPlace) yield* onEitherDisk(job, 'chmod', to, source.mode);
}

function* copyRegular(job: Job, { from, to, source, target }: Pair, options: Copying): Steps<void> {
  if (target && !options.force) {
    if (options.errorOnExist) throw objection('ERR_FS_CP_EEXIST', to, `${to} already exists`);
    return;
  }
  if (target && !options.inPlace) yield* onEitherDisk(job, 'unlink', to);
  yield* copyFile(job, from, to, options.mode);
  if (options.preserveTimestamps) {
    const { atime, mtime } = yield* onEitherDisk<Stats>(job, 'stat', from);
    yield* onEitherDisk(job, 'utimes', to, atime, mtime);
  }
  yield* onEitherDisk(job, 'chmod', to, source.mode);
}

function* copyLink(job: Job, { from, to, target }: Pair, { verbatimSymlinks, inPlace }: Copying): Steps<void> {
  const text = yield* onEitherDisk<string>(job, 'readlink', from);
  const wanted = verbatimSymlinks || isAbsolute(text) ? text : absolute(from, '..', text);
  if (target?.kind === 'symlink') {
    const present = absolute(to, '..', yield* onEitherDisk<string>(job, 'readlink', to));
    const isToDirectory = (yield* unless('ENOENT', identify(job, from, true)))?.kind === 'directory';
    const mayRepeat = (job.form === 'sync' ? inPlace : CP_REPLACES_EQUAL_LINK) && !isToDirectory;
    if (!mayRepeat && contains(wanted, present)) objectToSelf(wanted, present, to);
    if (isToDirectory && contains(present, wanted)) {
      throw objection('ERR_FS_CP_SYMLINK_TO_SUBDIRECTORY', to, `cannot overwrite ${present} with ${wanted}`);
    }
    yield* onEitherDisk(job, 'unlink', to);
  }
  yield* onEitherDisk(job, 'symlink', wanted, to);
}

function objectToSelf(outer: string, inner: string, path: string): never {
  throw objection('ERR_FS_CP_EINVAL', path, `cannot copy ${outer} to a subdirectory of self ${inner}`);
}

function absolute(...parts: string[]): string {
  return resolve(workingDirectory(), ...parts);
}

function contains(outer: string, inner: string): boolean {
  return (absolute(inner) + sep).startsWith(join(absolute(outer), sep));
}
