import { Disk } from '../../faults/disk/disk.ts';
import type { Effect } from '../../faults/disk/effects.ts';
import { DiskError, type FallibleCall } from '../../faults/disk/injector.ts';
import type { View } from '../../faults/disk/view.ts';
import type { StepResult } from '../../faults/machine.ts';
import type { Host } from './host.ts';
import { BURNT_CALLS, type Aim, type Injection } from './launch.ts';
import type { Step } from './protocol.ts';
import { allowsMore } from './steps.ts';
import type { Thread } from '../strace/interpreter.ts';
import type { Call } from '../strace/parser.ts';

export interface Deed {
  readonly effect: Effect;
  readonly attempt: FallibleCall | undefined;
  /** How strace can make the call fail, if it can do so without failing an earlier one. */
  readonly aim: Aim | undefined;
}

/** A whole boot, run ahead in a new child, whose calls strace therefore counts from the start. */
export interface Performance {
  readonly deeds: readonly Deed[];
  /** `end` is how many deeds were done by the end of the step. */
  readonly steps: readonly { readonly result: StepResult; readonly end: number }[];
}

/** The trace of one that failed does not tell what it would have written, or it cannot fail. */
const UNAIMABLE = ['copy_file_range', 'sendfile', 'splice', 'fallocate', 'sync'];

/** strace counts for each thread, so an injected error can also hit another thread's call, off the disk. */
class StrayError extends Error {}

export async function perform(
  host: Host,
  base: View,
  steps: readonly Step[],
  injection?: Injection,
): Promise<Performance> {
  const disk = new Disk(base, 1);
  const deeds: Deed[] = [];
  const counts = new Map<string, number>();
  const reached = new Set<string>();
  let current: { call: Call; aim: Aim | undefined; attempt?: FallibleCall; struck?: boolean } | undefined;
  let isLoaded = false;

  disk.injector = (attempt) => {
    current!.attempt = attempt;
    current!.struck = current!.call.injected;
    return current!.struck ? { type: 'error', code: injection!.code } : undefined;
  };
  disk.afterEffect = (effect) => {
    const { attempt, aim } = current!;
    deeds.push({ effect, attempt, aim: attempt && aim });
    current!.attempt = current!.aim = undefined;
  };

  function watch(call: Call, thread: Thread, interpret: () => void): void {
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

  const done: Performance['steps'][number][] = [];
  try {
    await host.begin(base, disk, { watch, injection });
    isLoaded = true;
    for (const step of steps) {
      const result = await host.run(step, injection !== undefined);
      done.push({ result, end: deeds.length });
      if (!allowsMore(step, result)) break;
    }
    await host.selfCheck();
  } catch (error) {
    if (!(error instanceof StrayError) && (isLoaded || !injection)) throw error;
    // The steps before it were true. To cut this one short would be a kill, which may not have been asked for.
    deeds.length = done.at(-1)?.end ?? 0;
    done.push({ result: { status: 'died', error }, end: deeds.length });
  } finally {
    host.end();
  }
  return { deeds, steps: done };
}
