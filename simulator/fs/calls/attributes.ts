import * as attributes from '../../kernel/attributes.ts';
import { found, inodeAt, walk, type LastLink } from '../../kernel/resolve.ts';
import { integer, modeOf, simulatedPath, smallModeOf, timeOf, type CallOptions } from '../arguments.ts';
import { RequestFailure, throwIfAborted } from '../errors.ts';
import { readsOption } from '../later-node.ts';
import { ASYNC_STAT_HAS_OPTIONS, FORGIVES_ENOTDIR } from '../quirks.ts';
import { filesystemStats, statsOf } from '../stats.ts';
import { onDescriptor, onPath, type Job, type Steps } from '../steps.ts';

/** How a call finds its file: by descriptor, or by path, following a last link or not. */
type Reach = 'descriptor' | LastLink;
type Variant = (job: Job, target: unknown, first?: unknown, second?: unknown) => Steps<unknown>;

function onInode<T>(
  { kernel }: Job,
  syscall: string,
  reach: Reach,
  target: unknown,
  perform: (file: attributes.NamedInode) => T,
): Steps<T> {
  if (reach === 'descriptor')
    return onDescriptor(syscall, target as number, () => perform(kernel.descriptors.get(target as number)));
  const path = simulatedPath(target);
  return onPath(syscall, path, () => perform({ inode: inodeAt(kernel, path, reach), text: path.text }));
}

export function chmod(syscall: string, reach: Reach): Variant {
  return function* (job, target, value) {
    const mode = modeOf(value);
    yield* onInode(job, syscall, reach, target, (file) => attributes.chmod(job.kernel, file, mode));
  };
}

export function chown(syscall: string, reach: Reach): Variant {
  return function* (job, target, user, group) {
    const uid = integer(user, -1, 2 ** 32 - 1);
    const gid = integer(group, -1, 2 ** 32 - 1);
    yield* onInode(job, syscall, reach, target, (file) => attributes.chown(job.kernel, file, uid, gid));
  };
}

export function utimes(syscall: string, reach: Reach): Variant {
  return function* (job, target, accessed, modified) {
    const atime = timeOf(accessed);
    const mtime = timeOf(modified);
    yield* onInode(job, syscall, reach, target, (file) => attributes.utimes(job.kernel, file, atime, mtime));
  };
}

/** Which of these calls take a signal, and in which forms, differs by version. */
function heedSignal({ form }: Job, name: string, options: CallOptions | undefined): void {
  if (options?.signal?.aborted && readsOption(name === 'fstat' && form === 'promise' ? 'lstat' : name, form, 'signal'))
    throwIfAborted(options.signal);
}

export function stat(syscall: string, lastLink: LastLink): Variant {
  return function* (job, value, settings) {
    const path = simulatedPath(value);
    const options = settings as CallOptions | undefined;
    heedSignal(job, syscall, options);
    const inode = yield* onPath(syscall, path, () => found(walk(job.kernel, path, lastLink)));
    if (typeof inode !== 'string') return statsOf(job, inode, options?.bigint === true);
    const mayBeMissing =
      options?.throwIfNoEntry === false && (job.form === 'sync' || (ASYNC_STAT_HAS_OPTIONS && syscall === 'stat'));
    if (mayBeMissing && (inode === 'ENOENT' || (inode === 'ENOTDIR' && FORGIVES_ENOTDIR[syscall]))) return undefined;
    throw new RequestFailure(inode, syscall, path.given);
  };
}

export function* fstat(job: Job, fd: number, options?: CallOptions): Steps<unknown> {
  heedSignal(job, 'fstat', options);
  return yield* onInode(job, 'fstat', 'descriptor', fd, ({ inode }) => statsOf(job, inode, options?.bigint === true));
}

export function* statfs(job: Job, target: unknown, options?: CallOptions): Steps<unknown> {
  return yield* onInode(job, 'statfs', 'follow', target, () => filesystemStats(options?.bigint === true));
}

export function* access({ kernel }: Job, value: unknown, mode?: unknown): Steps<void> {
  const path = simulatedPath(value);
  const wanted = smallModeOf(mode);
  yield* onPath('access', path, () => attributes.access(kernel, path, wanted));
}
