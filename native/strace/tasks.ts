import type { Inode } from '../../faults/disk/view.ts';
import { numberOf, type Syscall } from './parser.ts';
import { TOP, type TracedPath } from './paths.ts';
import type { Staged } from './staging.ts';

/** One direction of a pipe or a socket. It has only an identity. */
export type Stream = object;

/** What duplicated and inherited descriptors share. */
export interface TracedFile {
  readonly place: TracedPath;
  /** O_SYNC or O_DSYNC. */
  readonly syncs: string | undefined;
  /** Set for a file that the subject made off the disk. */
  readonly staged: Staged | undefined;
  readonly isWritable: boolean;
  /** Set for a pipe or a socket. */
  readonly channel?: { readonly reads: Stream; readonly writes: Stream };
  appends: boolean;
  offset: number;
}

export interface Descriptor {
  readonly file: TracedFile;
  readonly closesOnExec: boolean;
}

export interface RecordedFile {
  readonly open: TracedFile;
  readonly inode: Inode;
}

/** A shared mapping of a recorded file that is open for writing. `offset` is where in the file it begins. */
export interface Mapping {
  readonly start: number;
  readonly end: number;
  readonly offset: number;
  readonly file: RecordedFile;
}

/** One thread. Only descriptors that were opened by path, pipes and sockets are known. */
export interface TracedTask {
  readonly id: number;
  readonly process: number;
  readonly parent: TracedTask | undefined;
  /** The first process's main thread, another of its threads, or one of another process. */
  readonly role: 'main' | 'helper' | 'foreign';
  descriptors: Map<number, Descriptor>;
  context: { cwd: TracedPath; umask: number };
  readonly memory: { mappings: readonly Mapping[]; program?: string };
  /** Whether it, or only its children, are in another PID namespace than strace. */
  pidNamespace?: 'inside' | 'children' | undefined;
  /** How many traced calls it has made since it began an event loop. */
  callsSinceEpoll?: number;
}

/** The traced child starts with this mask, whatever the user's is. */
export const UMASK = 0o022;

export function firstTask(id: number): TracedTask {
  const context = { cwd: TOP, umask: UMASK };
  return {
    id,
    process: id,
    parent: undefined,
    role: 'main',
    descriptors: new Map(),
    context,
    memory: { mappings: [] },
  };
}

export const CLONES: readonly string[] = ['clone', 'clone3', 'fork', 'vfork'];

export function clonedTask(parent: TracedTask, args: readonly string[], id: number): TracedTask {
  const flags = args.join();
  const isThread = flags.includes('CLONE_THREAD');
  return {
    id,
    process: isThread ? parent.process : id,
    parent,
    role: isThread && parent.role !== 'foreign' ? 'helper' : 'foreign',
    descriptors: flags.includes('CLONE_FILES') ? parent.descriptors : new Map(parent.descriptors),
    context: flags.includes('CLONE_FS') ? parent.context : { ...parent.context },
    memory: isThread ? parent.memory : { ...parent.memory },
    pidNamespace: parent.pidNamespace || flags.includes('CLONE_NEWPID') ? 'inside' : undefined,
  };
}

export function executed(task: TracedTask, program: string): void {
  task.memory.program = program;
  task.memory.mappings = [];
  task.descriptors = new Map([...task.descriptors].filter(([, { closesOnExec }]) => !closesOnExec));
}

function duplicate({ descriptors }: TracedTask, from: number, to: number, closesOnExec: boolean): void {
  const file = descriptors.get(from)?.file;
  if (file) descriptors.set(to, { file, closesOnExec });
  else descriptors.delete(to);
}

function duplicateToResult(task: TracedTask, { args, result }: Syscall): void {
  const from = Number(args[0]);
  if (from !== result) duplicate(task, from, result, args[2]?.includes('O_CLOEXEC') ?? false);
}

/** What a successful call does to the bookkeeping of its thread. */
export const TASK_CALLS: Record<string, (task: TracedTask, call: Syscall) => void> = {
  dup: duplicateToResult,
  dup2: duplicateToResult,
  dup3: duplicateToResult,
  fcntl(task, { args: [number, command = '', value = ''], result }) {
    const from = Number(number);
    const file = task.descriptors.get(from)?.file;
    if (command.startsWith('F_DUPFD')) duplicate(task, from, result, command === 'F_DUPFD_CLOEXEC');
    else if (command === 'F_SETFD') duplicate(task, from, from, value.includes('FD_CLOEXEC'));
    else if (command === 'F_SETFL' && file) file.appends = value.includes('O_APPEND');
  },
  ioctl(task, { args: [number, command] }) {
    if (command !== 'FIOCLEX' && command !== 'FIONCLEX') return;
    duplicate(task, Number(number), Number(number), command === 'FIOCLEX');
  },
  close_range(task, { args: [first, last, flags = ''] }) {
    if (flags.includes('UNSHARE')) task.descriptors = new Map(task.descriptors);
    for (const number of task.descriptors.keys()) {
      if (number < Number(first) || number > Number(last)) continue;
      if (flags.includes('CLOEXEC')) duplicate(task, number, number, true);
      else task.descriptors.delete(number);
    }
  },
  unshare(task, { args: [flags = ''] }) {
    if (flags.includes('CLONE_FILES')) task.descriptors = new Map(task.descriptors);
    if (/CLONE_(FS|NEWNS|NEWUSER)/.test(flags)) task.context = { ...task.context };
    if (flags.includes('CLONE_NEWPID')) task.pidNamespace ??= 'children';
  },
  setns(task, { args: [, kind = ''] }) {
    if (kind === '0' || kind.includes('CLONE_NEWPID')) task.pidNamespace ??= 'children';
  },
  epoll_create1(task) {
    task.callsSinceEpoll = 0;
  },
  umask(task, { args }) {
    task.context.umask = numberOf(args[0]);
  },
  fchdir(task, { args }) {
    task.context.cwd = task.descriptors.get(Number(args[0]))?.file.place ?? TOP;
  },
};
