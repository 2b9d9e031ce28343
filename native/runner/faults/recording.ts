import { CannotCheck } from '../../../base/cannot-check.ts';
import type { Effect } from '../../../faults/disk/effects.ts';
import type { FallibleCall } from '../../../faults/disk/injector.ts';
import type { Inode, View } from '../../../faults/disk/view.ts';
import type { StepResult } from '../../../faults/machine.ts';
import { READS } from '../../strace/data-calls.ts';
import { bytesOf, type Syscall } from '../../strace/parser.ts';
import type { TracedTask } from '../../strace/tasks.ts';
import { sited } from '../hand-on.ts';
import type { NativeHost } from '../host.ts';
import { BURNT_CALLS, stopsAfter } from '../launch.ts';
import type { RunnerStep } from '../protocol.ts';
import { Recorder, type RecordedCall } from '../recorder.ts';
import { allowsMore } from '../apply-in-turn.ts';
import type { CallAddress, LiveFault, FaultProgress } from './live-fault.ts';

export interface AddressedEffect {
  readonly effect: Effect;
  readonly attempt: FallibleCall | undefined;
  /** Set for the first effect of a call. A failure of the call would come in its place. */
  readonly address: CallAddress | undefined;
}

/** A whole first boot, run ahead of the search. */
export interface Recording {
  readonly effects: readonly AddressedEffect[];
  /** `end` is how many effects were made by the end of the step. */
  readonly steps: readonly { readonly result: StepResult; readonly end: number }[];
  /** Whether it was stopped early, since the fault had done more than was meant. */
  readonly isCutShort: boolean;
  /** Whether the subject read a file after its flush had failed. */
  readonly rereads: boolean;
}

export interface RecordingPlan {
  readonly base: View;
  readonly steps: readonly RunnerStep[];
  readonly stacks: boolean;
}

/** Two processes that open a named pipe never meet if each is interrupted at once. */
const MOST_RESTARTS = 2000;

/** The fault has done more than was meant: strace counts for each thread, so an error can also hit another's call. */
class StrayError extends Error {}

/** Gives each call its address. */
class CallCounter implements FaultProgress {
  changes = 0;
  readonly #sinceChange = new Map<string, number>();
  readonly #byThread = new Map<string, number>();
  readonly #reached = new Set<string>();

  since(name: string): number {
    return this.#sinceChange.get(name) ?? 0;
  }

  /** What a child did before the boot differs from one child to the next. */
  bootBegins(): void {
    this.#sinceChange.clear();
  }

  count({ role }: TracedTask, { pid, name, result }: Syscall, changesDisk: boolean): CallAddress {
    const nth = (this.#byThread.get(`${pid} ${name}`) ?? 0) + 1;
    this.#byThread.set(`${pid} ${name}`, nth);
    const isFirst = role !== 'helper' && !this.#reached.has(`${name} ${nth}`);
    if (role === 'foreign' || !BURNT_CALLS.includes(name)) this.#reached.add(`${name} ${nth}`);
    const counted = isFirst ? { nth, inMainThread: role === 'main' } : undefined;
    const address = { name, changes: this.changes, skips: this.since(name), counted };

    if (changesDisk) {
      this.changes++;
      this.#sinceChange.clear();
    } else if (!Number.isNaN(result)) this.#sinceChange.set(name, address.skips + 1);
    return address;
  }
}

/** Without a fault, it gives the addresses at which one can strike. */
export async function record(
  host: NativeHost,
  { base, steps, stacks }: RecordingPlan,
  fault?: LiveFault,
): Promise<Recording> {
  const counter = new CallCounter();
  const addresses = new Map<RecordedCall | undefined, CallAddress>();
  let hasBegun = false;
  let unflushed: Inode | undefined;
  let rereads = false;
  let restarts = 0;

  const recorder = new Recorder(host, {
    base,
    bootNumber: 1,
    isCut: true,
    watch(task, call, interpret) {
      const made = interpret(fault?.played?.(call) ?? call);
      const address = counter.count(task, call, made.length > 0);
      if (made.length > 0) addresses.set(made[0], address);
      if (!hasBegun) return;
      for (const { effect } of made)
        if (effect.type === 'flush' && effect.outcome === 'failed') unflushed = effect.inode;
      if (unflushed && READS.includes(call.name))
        rereads ||= task.descriptors.get(Number(call.args[0]))?.file.place.inode === unflushed;
      fault?.afterCall?.(call, made, counter);
      if (fault && stopsAfter(call) && Number.isNaN(call.result) && ++restarts > MOST_RESTARTS) {
        throw new StrayError(`A stop keeps interrupting ${call.name}`);
      }
      // Another process's write is mostly the complaint about the first error, and the step goes on without it.
      const isComplaint = task.role === 'foreign' && call.name.startsWith('write');
      if (call.injected && made.length === 0 && !isComplaint)
        throw new StrayError(`The process was stopped at a failed ${call.name}`);
    },
  });

  const done: Recording['steps'][number][] = [];
  let isCutShort = false;
  try {
    const station = await host.begin(base, recorder, { ...(fault?.needs ?? { isCounted: !stacks }), stacks });
    fault?.begin?.(station);
    // A mark in the trace is a starting line that every run has in the same place.
    const { atMark } = station.child;
    station.child.atMark = (runner) => {
      if (!hasBegun) counter.bootBegins();
      hasBegun = true;
      return atMark?.(runner);
    };
    await host.run({ name: 'ping' }, false);
    for (const step of steps) {
      if (step.name === 'apply') fault?.operationBegins?.();
      const { result, effects } = await host.run(step, fault !== undefined);
      done.push({ result, end: Math.max(effects, done.at(-1)?.end ?? 0) });
      if (!allowsMore(step, result)) break;
    }
    await fault?.end?.();
    await host.selfCheck();
    const last = done.pop();
    if (last) done.push({ ...last, end: recorder.calls.length });
  } catch (error) {
    const isFaults = error instanceof StrayError || (fault && error instanceof CannotCheck && !hasBegun);
    if (!isFaults) throw error;
    // The steps before it were true. To cut this one short would be a kill, which may not have been asked for.
    done.push({ result: { status: 'died', error }, end: done.at(-1)?.end ?? 0 });
    isCutShort = true;
  } finally {
    await fault?.end?.();
    host.end();
  }
  const effects = recorder.calls.map((recorded) => {
    const address = addresses.get(recorded);
    // A child that was not new has counted from elsewhere.
    return {
      effect: effectOf(host, recorded),
      attempt: recorded.attempt,
      address: address && stacks ? { ...address, counted: undefined } : address,
    };
  });
  return { effects, steps: done, isCutShort, rereads };
}

/** A short write tells how much was asked for. */
function effectOf(host: NativeHost, recorded: RecordedCall): Effect {
  const effect = sited(recorded, host.sites);
  const { call } = recorded;
  if (effect.type !== 'write' || !call?.name.includes('write')) return effect;
  return { ...effect, requested: bytesOf(call.args[1] ?? '').length };
}
