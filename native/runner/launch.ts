import { spawn, spawnSync, type ChildProcess } from 'node:child_process';
import { CannotCheck } from '../../base/cannot-check.ts';
import type { Runner } from './protocol.ts';
import { READS } from '../strace/data-calls.ts';
import { TRACED_CALLS, type Watch } from '../strace/interpreter.ts';
import { MOST_BYTES_PER_CALL } from '../strace/parser.ts';
import { UMASK } from '../strace/tasks.ts';
import type { InjectedCode } from '../../faults/disk/injector.ts';

const WITH_STRUCTURES = [
  'clone3',
  'openat2',
  'writev',
  'pwritev',
  'pwritev2',
  'utimensat',
  'copy_file_range',
  'splice',
  'sendfile',
  'io_submit',
];

// A traced call is four context switches, which cost far less when strace and its tracees share a core.
const START = `umask ${UMASK.toString(8)}; ulimit -c 0; taskset -cp "$0" $$ >/dev/null 2>&1; exec "$@"`;

/** One call, as strace's `when` counts: the nth of its name in each thread. */
export interface CallAddress {
  readonly call: string;
  readonly nth: number;
  readonly inMainThread: boolean;
}

export interface Injection extends CallAddress {
  readonly code: InjectedCode;
}

/** A child for one boot, whose calls are watched from its start. */
export interface Special {
  readonly watch: Watch;
  readonly injection: Injection | undefined;
}

/** The runner makes these itself. To spare it an error meant for another, it first uses up its count. */
export const BURNT_CALLS: readonly string[] = ['openat', 'write'];
const BURN = 'n=0; while [ $n -le "$0" ]; do echo 2>&- >/dev/null; n=$((n + 1)); done; exec "$@"';

export function requireStrace(): void {
  if (process.platform !== 'linux') {
    throw new CannotCheck(
      `A native scenario is recorded with strace, which needs Linux. This is ${process.platform}.`,
      'Run the check in a Linux container or virtual machine that has strace.',
    );
  }
  if (spawnSync('strace', ['-V']).error) {
    throw new CannotCheck(
      'A native scenario is recorded with strace, which is not on the PATH.',
      'Install it: sudo apt-get install strace, or sudo dnf install strace.',
    );
  }
}

/** Starts the child under strace, in a process group of their own. The trace goes to `output`. */
export function launch(runner: Runner, core: number, output: string, injection?: Injection): ChildProcess {
  // A question mark lets strace pass over a call that this architecture lacks.
  const set = (calls: readonly string[]): string => calls.map((call) => `?${call}`).join();
  const format = ['-q', '-xx', '-a0', `-s${MOST_BYTES_PER_CALL}`, '-o', output];
  const calls = [`trace=${set(TRACED_CALLS)}`, `raw=${set(READS)}`, `verbose=${set(WITH_STRUCTURES)}`];
  if (injection) calls.push(`inject=${injection.call}:error=${injection.code}:when=${injection.nth}`);
  const burns = injection && !injection.inMainThread && BURNT_CALLS.includes(injection.call);
  const burn = burns ? ['sh', '-c', BURN, String(injection.nth)] : [];
  const strace = ['strace', '-f', '--seccomp-bpf', ...format, ...calls.flatMap((option) => ['-e', option])];
  const command = [...strace, ...burn, ...runner.command];
  return spawn('sh', ['-c', START, String(core), ...command], { ...runner.options, detached: true });
}
