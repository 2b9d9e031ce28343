import type { ChildProcess, SpawnOptions } from 'node:child_process';
import { CannotCheck } from '../../base/cannot-check.ts';
import type { StepResult } from '../../faults/machine.ts';
import type { Enclosure } from '../strace/call-context.ts';

/**
 * `ping` only leaves a mark. `release` ends what a boot left in the child. `collect` finalizes the handles that nothing
 * refers to any more.
 */
export type RunnerStep =
  | { readonly name: 'load' | 'ping' | 'setup' | 'open' | 'read' | 'collect' }
  | { readonly name: 'apply'; readonly operation: unknown }
  | { readonly name: 'close'; readonly waitsForTimers: boolean }
  | { readonly name: 'release'; readonly closes: boolean };

export interface RunnerRequest {
  readonly id: number;
  readonly step: RunnerStep;
}

export interface Reply {
  readonly id: number;
  readonly result: StepResult | { readonly status: 'unsendable'; readonly reason: string };
  /** An error's own fields, such as `code`, which serialization drops. */
  readonly fields?: object;
  /** Whether timers, sockets or calls of the subject are left. */
  readonly busy: boolean;
  /** Whether a timer of the subject's has yet to fire. */
  readonly hasTimers?: boolean;
  /** Whether the last thing that the step waited for was a timer. */
  readonly wokenByTimer?: boolean;
  /** Whether the process's other threads did nothing but calls that it awaited, one at a time. */
  readonly isSerial?: boolean;
}

/** The program that strace starts, and how to talk to it. */
export interface Runner {
  readonly command: readonly string[];
  readonly options: SpawnOptions;
  /** Whether a second one costs next to nothing, and keeps no state from boot to boot. */
  readonly startsQuickly: boolean;
  /** Whether it may look up the mark by `stat`, and not by `access`. */
  readonly marksByStat: boolean;
  /** Set if the subject's home lies on the disk too. */
  readonly enclosure?: Enclosure | undefined;
  /** Whether a step has nothing to do. */
  skips(step: RunnerStep): boolean;
  /** Gives the function that sends a request. */
  connect(child: ChildProcess, replied: (reply: Reply) => void): (request: RunnerRequest) => void;
}

/** The child looks this path up just before each reply, which marks the end of the step in the trace. */
export const MARK = '/sys/powercut/mark';

export function unsendable(what: string, direction: 'to' | 'from', reason: string): CannotCheck {
  return new CannotCheck(`${what} cannot be sent ${direction} the child process: ${reason}`, 'Use plain data.');
}
