import { numberOf, type Call } from './parser.ts';
import { TOP, type Place } from './paths.ts';
import type { Staged } from './staging.ts';

/** What duplicated and inherited descriptors share. */
export interface OpenFile {
  readonly place: Place;
  /** O_SYNC or O_DSYNC. */
  readonly syncs: string | undefined;
  /** Set for a file that the subject made off the disk. */
  readonly staged: Staged | undefined;
  readonly isWritable: boolean;
  appends: boolean;
  offset: number;
}

export interface Descriptor {
  readonly file: OpenFile;
  readonly closesOnExec: boolean;
}

/** A shared mapping of a recorded file. `offset` is where in the file it begins. */
export interface Mapping {
  readonly start: number;
  readonly end: number;
  readonly offset: number;
  readonly place: Place;
}

/** One thread. Only descriptors that were opened by path are known. */
export interface Task {
  readonly process: number;
  descriptors: Map<number, Descriptor>;
  context: { cwd: Place; umask: number };
  readonly memory: { mappings: readonly Mapping[] };
  /** How many traced calls it has made since it began an event loop. */
  callsSinceEpoll?: number;
}

/** The traced child starts with this mask, whatever the user's is. */
export const UMASK = 0o022;

export function firstTask(pid: number): Task {
  return { process: pid, descriptors: new Map(), context: { cwd: TOP, umask: UMASK }, memory: { mappings: [] } };
}

export const CLONES: readonly string[] = ['clone', 'clone3', 'fork', 'vfork'];

export function clonedTask(parent: Task, { args, result }: Call): Task {
  const flags = args.join();
  return {
    process: flags.includes('CLONE_THREAD') ? parent.process : result,
    descriptors: flags.includes('CLONE_FILES') ? parent.descriptors : new Map(parent.descriptors),
    context: flags.includes('CLONE_FS') ? parent.context : { ...parent.context },
    memory: flags.includes('CLONE_THREAD') ? parent.memory : { ...parent.memory },
  };
}

export function closeOnExec(task: Task): void {
  task.descriptors = new Map([...task.descriptors].filter(([, { closesOnExec }]) => !closesOnExec));
}

function duplicate({ descriptors }: Task, from: number, to: number, closesOnExec: boolean): void {
  const file = descriptors.get(from)?.file;
  if (file) descriptors.set(to, { file, closesOnExec });
  else descriptors.delete(to);
}

function duplicateToResult(task: Task, { args, result }: Call): void {
  const from = Number(args[0]);
  if (from !== result) duplicate(task, from, result, args[2]?.includes('O_CLOEXEC') ?? false);
}

/** What a successful call does to the bookkeeping of its thread. */
export const TASK_CALLS: Record<string, (task: Task, call: Call) => void> = {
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
