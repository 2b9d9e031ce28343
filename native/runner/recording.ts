import { invariant } from '../../base/invariant.ts';
import { Disk } from '../../faults/disk/disk.ts';
import type { Effect } from '../../faults/disk/effects.ts';
import { DiskError, type FallibleCall } from '../../faults/disk/injector.ts';
import type { View } from '../../faults/disk/view.ts';
import type { StepResult } from '../../faults/machine.ts';
import type { NativeHost } from './host.ts';
import { BURNT_CALLS, type CallAddress, type Injection } from './launch.ts';
import type { RunnerStep } from './protocol.ts';
import { allowsMore } from './steps.ts';
import type { Thread } from '../strace/interpreter.ts';
import type { Syscall } from '../strace/parser.ts';

export interface RecordedCall {
  readonly effect: Effect;
  readonly attempt: FallibleCall | undefined;
  /** How strace can make the call fail, if it can do so without failing an earlier one. */
  readonly aim: CallAddress | undefined;
}

/** A whole boot, run ahead in a new child, whose calls strace therefore counts from the start. */
export interface Recording {
  readonly calls: readonly RecordedCall[];
  /** `end` is how many calls were done by the end of the step. */
  readonly steps: readonly { readonly result: StepResult; readonly end: number }[];
}

/** The trace of one that failed does not tell what it would have written, or it cannot fail. */
const UNAIMABLE = ['copy_file_range', 'sendfile', 'splice', 'fallocate', 'sync'];

/** strace counts for each thread, so an injected error can also hit another thread's call, off the disk. */
class StrayError extends Error {}

export async function record(
  host: NativeHost,
  base: View,
  steps: readonly RunnerStep[],
  injection?: Injection,
): Promise<Recording> {
  const disk = new Disk(base, 1);
  const calls: RecordedCall[] = [];
  const counts = new Map<string, number>();
  const reached = new Set<string>();
  let current: { call: Syscall; aim: CallAddress | undefined; attempt?: FallibleCall; struck?: boolean } | undefined;
  let isLoaded = false;

  disk.injector = (attempt) => {
    invariant(current, 'only a call reaches the disk');
    current.attempt = attempt;
    current.struck = current.call.injected;
    return current.struck && injection ? { type: 'error', code: injection.code } : undefined;
  };
  disk.afterEffect = (effect) => {
    invariant(current, 'only a call reaches the disk');
    const { attempt, aim } = current;
    calls.push({ effect, attempt, aim: attempt && aim });
    current.attempt = undefined;
    current.aim = undefined;
  };

  function watch(call: Syscall, thread: Thread, interpret: () => void): void {
    const { pid, name } = call;
    const nth = (counts.get(`${pid} ${name}`) ?? 0) + 1;
    counts.set(`${pid} ${name}`, nth);
    const isAimable = thread !== 'helper' && !UNAIMABLE.includes(name) && !reached.has(`${name} ${nth}`);
    if (thread === 'foreign' || !BURNT_CALLS.includes(name)) reached.add(`${name} ${nth}`);
    current = { call, aim: isAimable ? { call: name, nth, inMainThread: thread === 'main' } : undefined };
    try {
      interpret();
    } catch (error) {
      if (!(error instanceof DiskError)) throw error;
    }
    // Another process's write is mostly the complaint about the first error, and the step goes on without it.
    const isComplaint = thread === 'foreign' && name.startsWith('write');
    if (call.injected && isLoaded && !current.struck && !isComplaint)
      throw new StrayError(`The process was stopped at a failed ${name}`);
  }

  const done: Recording['steps'][number][] = [];
  try {
    await host.begin(base, disk, { watch, injection });
    isLoaded = true;
    for (const step of steps) {
      const result = await host.run(step, injection !== undefined);
      done.push({ result, end: calls.length });
      if (!allowsMore(step, result)) break;
    }
    await host.selfCheck();
  } catch (error) {
    if (!(error instanceof StrayError) && (isLoaded || !injection)) throw error;
    // The steps before it were true. To cut this one short would be a kill, which may not have been asked for.
    calls.length = done.at(-1)?.end ?? 0;
    done.push({ result: { status: 'died', error }, end: calls.length });
  } finally {
    host.end();
  }
  return { calls, steps: done };
}
