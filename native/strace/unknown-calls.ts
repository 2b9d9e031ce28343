/** A call that has no meaning here is never passed over in silence, unless it is known to leave files alone. */
import { CannotCheck } from '../../base/cannot-check.ts';
import type { CallContext } from './call-context.ts';

/** strace names a call that is newer than itself by its number. From 424 on these are alike on all architectures. */
const unnamed = (number: number): string => `syscall_0x${number.toString(16)}`;

const FCHMODAT2 = unnamed(452);

const HARMLESS = new Set([
  'getcwd',
  'inotify_add_watch',
  'fanotify_mark',
  'name_to_handle_at',
  'quotactl',
  'cachestat',
  // cachestat, map_shadow_stack, three of futexes, two that list mounts, three of security modules, and mseal.
  ...[451, 453, 454, 455, 456, 457, 458, 459, 460, 461, 462].map(unnamed),
]);

/** Extended attributes are not restored, and a recovery that reads one is refused. */
const CHANGES_OR_LISTS_ATTRIBUTES = /^[lf]?(set|remove|list)xattr/;

/** Every C library makes some of these in a 32-bit program, and they exist in no other. */
export const ONLY_32_BIT: readonly string[] = [
  'mmap2',
  '_llseek',
  'stat64',
  'lstat64',
  'fstat64',
  'fstatat64',
  'truncate64',
  'ftruncate64',
  'fcntl64',
  'sendfile64',
  'ugetrlimit',
];

/** What to trace so that these are seen. strace's class `%file` is all calls that take a path. */
export const UNKNOWN_CALLS: readonly string[] = ['%file', 'open_by_handle_at', 'pidfd_getfd', 'remap_file_pages'];

export function unknownCall(it: CallContext): void {
  const { name } = it.call;
  if (ONLY_32_BIT.includes(name)) {
    throw new CannotCheck(
      `The subject runs a 32-bit program (it calls ${name}), and those are not recorded.`,
      'Check a 64-bit build of it.',
    );
  }
  if (name === FCHMODAT2) it.around.observer?.modeChanged(Number(it.argument(2)) & 0o7777);
  else if (!HARMLESS.has(name) && !CHANGES_OR_LISTS_ATTRIBUTES.test(name)) notFollowed(it, `calls ${name}`);
}

/** `what` goes on from "The subject". */
export function notFollowed(it: CallContext, what: string): void {
  it.around.caveats.add(
    'native-unknown-call',
    `The subject ${what}, which is not followed. What it reads or flushes by way of that goes unseen.`,
  );
}
