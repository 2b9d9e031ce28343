import { spawn, spawnSync, type ChildProcess } from 'node:child_process';
import { CannotCheck } from '../../base/cannot-check.ts';
import type { InjectedCode } from '../../faults/disk/injector.ts';
import type { MountNamespace } from '../mount-namespace.ts';
import { RECEIVES, SENDS } from '../strace/channel-calls.ts';
import { FLUSHES, READS } from '../strace/data-calls.ts';
import { TIMING_CALLS, TRACED_CALLS } from '../strace/interpreter.ts';
import { MOST_BYTES_PER_CALL, type Syscall } from '../strace/parser.ts';
import { UMASK } from '../strace/tasks.ts';
import { ONLY_32_BIT } from '../strace/unknown-calls.ts';
import type { Runner } from './protocol.ts';

const WITH_STRUCTURES = words(`clone3 openat2 writev pwritev pwritev2 copy_file_range splice sendfile io_submit
  utime utimes futimesat utimensat pipe pipe2 socketpair sendmsg waitid`);

const CHANGES = words(`open openat openat2 creat mkdir mkdirat mknod mknodat symlink symlinkat link linkat
  unlink unlinkat rmdir rename renameat renameat2 chmod fchmod fchmodat fchmodat2 utime utimes futimesat utimensat
  write writev pwrite64 pwritev pwritev2 truncate ftruncate msync`);

/**
 * The calls that can change the disk, or tell somebody that it has changed. The stop is pending while a call runs, so the
 * kernel's copies and `fallocate`, which give way to any signal, cannot be among them.
 */
const STOPS: ReadonlySet<string> = new Set([...CHANGES, ...FLUSHES, ...SENDS]);

/** Whether the thread stops after this call, where `Tracing` has stops. */
export function stopsAfter({ name, injected }: Syscall): boolean {
  return injected || STOPS.has(name);
}

const OMISSIBLE: Readonly<Record<'timing' | 'mappings' | 'stats', readonly string[]>> = {
  timing: TIMING_CALLS,
  // strace's class of the calls that take a path would bring these back.
  stats: words('%file stat lstat fstat newfstatat statx readlink readlinkat getdents64'),
  mappings: words('mmap mremap mprotect'),
};

// A traced call is four context switches, which cost far less when strace and its tracees share a core.
const START = `umask ${UMASK.toString(8)}; ulimit -c 0; taskset -cp "$0" $$ >/dev/null 2>&1; exec "$@"`;

/** The runner makes these itself. To spare it an error meant for another, it first uses up its count. */
export const BURNT_CALLS: readonly string[] = ['openat', 'write'];
const BURN = 'n=0; while [ $n -le "$0" ]; do echo 2>&- >/dev/null; n=$((n + 1)); done; exec "$@"';

/** An error for the nth call of one name in each thread, as strace counts from when it begins to trace. */
export interface Injection {
  readonly call: string;
  readonly nth: number;
  readonly code: InjectedCode;
  /** Whether the runner must first use up its own count. */
  readonly burns?: boolean;
}

/** How strace traces a child. */
export interface Tracing {
  /** Whether a process stops after each of `STOPS` until it is told to go on. strace must then see every call. */
  readonly stops: boolean;
  /** Whether the stack of each call is printed. */
  readonly stacks: boolean;
  /** The kinds of call that this child's boots can do without. */
  readonly omits: readonly (keyof typeof OMISSIBLE)[];
  /** Whether strace stands beside the child, and not above it, so that another can take its place. */
  readonly replaceable: boolean;
  readonly injection?: Injection | undefined;
}

/** Where a trace goes, and the core on which strace and its tracees run. */
export interface TraceTarget {
  readonly output: string;
  readonly core: number;
}

let translatesPids = false;

export function requireStrace(): void {
  if (process.platform !== 'linux') {
    throw new CannotCheck(
      `A native scenario is recorded with strace, which needs Linux. This is ${process.platform}.`,
      'Run the check in a Linux container or virtual machine that has strace.',
    );
  }
  const { error, status } = spawnSync('strace', ['--pidns-translation', '-V']);
  if (error) {
    throw new CannotCheck(
      'A native scenario is recorded with strace, which is not on the PATH.',
      'Install it: sudo apt-get install strace, or sudo dnf install strace.',
    );
  }
  translatesPids = status === 0;
}

/** Whether this strace was built to print stacks, and the user will wait for them. */
export function printsStacks(): boolean {
  return process.env.POWERCUT_NATIVE_SITES !== '0' && spawnSync('strace', ['-k', '-V']).status === 0;
}

/** Starts the child under strace, in a process group of their own. */
export function launch(
  runner: Runner,
  tracing: Tracing,
  target: TraceTarget,
  namespace?: MountNamespace,
): ChildProcess {
  const { injection, replaceable } = tracing;
  const burn = injection?.burns ? ['sh', '-c', BURN, String(injection.nth)] : [];
  const traced = [...straceCommand(tracing, target.output), ...(replaceable ? ['-D'] : []), ...burn, ...runner.command];
  const command: [string, ...string[]] = ['sh', '-c', START, String(target.core), ...traced];
  const [program, ...args] = namespace?.command(command, process.cwd()) ?? command;
  return spawn(program, args, { ...runner.options, detached: true });
}

/** Starts a strace on processes that run already. */
export function attach(pids: readonly number[], tracing: Tracing, target: TraceTarget): ChildProcess {
  const command = [...straceCommand(tracing, target.output), '-p', pids.join()];
  return spawn('sh', ['-c', START, String(target.core), ...command], { stdio: 'ignore', detached: true });
}

export function straceCommand({ stops, stacks, omits, replaceable, injection }: Tracing, output: string): string[] {
  // A question mark lets strace pass over a call that this architecture lacks.
  const set = (calls: Iterable<string>): string => Array.from(calls, (call) => `?${call}`).join();
  const traced = TRACED_CALLS.filter((call) => !omits.some((kind) => OMISSIBLE[kind].includes(call)));
  const expressions = [
    // Asked for more, strace builds another kind of filter, which lets through the calls that are newer than itself.
    `trace=${set([...traced.map((call) => `${call}@64`), ...ONLY_32_BIT])}`,
    `raw=${set([...READS, ...RECEIVES, 'sendto'])}`,
    `verbose=${set(WITH_STRUCTURES)}`,
    'signal=!SIGCHLD,SIGCONT',
  ];
  const format = ['-q', '-xx', '-a0', `-s${MOST_BYTES_PER_CALL}`, '-o', output];
  const stop = stops ? ':signal=SIGSTOP' : '';
  if (stops) expressions.push(`inject=${set(STOPS)}${stop}`);
  if (injection) expressions.push(`inject=${injection.call}:error=${injection.code}${stop}:when=${injection.nth}`);
  return [
    'strace',
    '-f',
    ...format,
    // Under a seccomp filter strace injects no signal, and cannot leave.
    ...(stops || replaceable ? [] : ['--seccomp-bpf']),
    ...(stacks ? ['-k'] : []),
    ...(translatesPids ? ['--pidns-translation'] : []),
    ...expressions.flatMap((expression) => ['-e', expression]),
  ];
}

function words(text: string): string[] {
  return text.split(/\s+/);
}
