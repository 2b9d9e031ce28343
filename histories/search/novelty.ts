/**
 * A long workload does the same few things over and over, and its bug is on the path that it takes once. So cuts and
 * faults are tried in turns by what they look like: one of each look, before a second of any. Only the order changes.
 */
import { groupBy } from '../../base/lists.ts';
import { shuffled } from '../../base/random.ts';
import type { IoFault } from '../../faults/io/io-faults.ts';
import type { Position } from '../../faults/schedule.ts';
import type { Executor } from '../execute/executor.ts';
import type { Shapes } from '../execute/shapes.ts';
import { eventsOf, isEffect, type Cut, type Trace, type TraceEvent } from '../execute/trace.ts';
import { ALL_KEPT, ChoicePath } from './choice-path.ts';

/** A shorter boot is searched whole before its order can matter, so its stacks are not worth another run. */
const LONG_BOOT = 256;
const EVENTS_BEFORE_A_CUT = 3;
const OPERATIONS_AFTER_A_FAULT = 3;

export interface CallAtChoice {
  readonly look: string;
  /** The id of the operation that began last, or -1. */
  readonly operation: number;
}

/** The plain path, which notes what call each of its choices came at. */
export class PlainPath extends ChoicePath {
  /** By the place of the choice that offered a fault. */
  readonly calls: Map<number, CallAtChoice> = new Map();

  constructor() {
    super(ALL_KEPT);
  }

  override fault(options: readonly IoFault[], at: Position, look: () => string): IoFault | undefined {
    this.calls.set(this.picks.length, { look: look(), operation: at.operation });
    return super.fault(options, at, look);
  }
}

export interface PlainRun {
  readonly path: PlainPath;
  readonly trace: Trace;
}

/** The same run, with call stacks if it is long and they are cheap. */
export async function withStacks(executor: Executor, run: PlainRun): Promise<PlainRun> {
  const isLong = run.path.picks.length + run.trace.disk.log.effects.length > LONG_BOOT;
  if (!isLong || !executor.harness.machine.traits.inProcess || executor.model.focus.crashes) return run;
  const path = new PlainPath();
  return { path, trace: await executor.with({ sites: true }).firstBoot(path) };
}

/** The first of each look, then a second of each at random, and so on. Each turn is sorted by `urgencyOf`. */
export function unlikeFirst<Item>(
  items: readonly Item[],
  lookOf: (item: Item) => string,
  random: () => number,
  urgencyOf: (item: Item) => number = () => 0,
): Item[] {
  const turns: Item[][] = [];
  for (const [first, ...others] of shuffled([...groupBy(items, lookOf).values()], random)) {
    [first, ...shuffled(others, random)].forEach((item, turn) => (turns[turn] ??= []).push(item));
  }
  return turns.flatMap((turn) => turn.sort((a, b) => urgencyOf(a) - urgencyOf(b)));
}

/** A cut looks like the events around it, the kinds of event in its operation so far, and how soon it follows a fault. */
export function looksOfCuts(trace: Trace, shapes: Shapes): (cut: Cut) => string {
  const numbers = new Map<string, number>();
  const numberOf = (look: string): number => numbers.get(look) ?? numbers.set(look, numbers.size).size - 1;
  const looks: number[] = [];
  const operations = [0];
  const inOperation = new Set<number>();
  for (const event of eventsOf(trace)) {
    const look = numberOf(lookOfEvent(event, shapes));
    if (event.type === 'began') inOperation.clear();
    const before = inOperation.size > 0 ? operations.at(-1) : undefined;
    operations.push(before !== undefined && inOperation.has(look) ? before : numberOf(`${before} ${look}`));
    inOperation.add(look);
    looks.push(look);
  }
  const struckAt = trace.injected?.at ?? -1;
  const marksBefore = trace.marks.findLastIndex(({ at }) => at <= struckAt);
  return ({ crash, effects, marks, downtime }) => {
    const at = effects + marks;
    // An operation leaves two marks.
    const sinceFault = trace.injected && Math.min(marks - marksBefore, 2 * OPERATIONS_AFTER_A_FAULT);
    const around = looks.slice(Math.max(0, at - EVENTS_BEFORE_A_CUT), at + 1);
    return `${crash} ${downtime} ${sinceFault} ${operations[at]} ${around.join()}`;
  };
}

function lookOfEvent(event: TraceEvent, shapes: Shapes): string {
  if (!isEffect(event)) return event.type;
  return `${event.call} ${event.stack?.join() ?? shapes.of(event.path)}`;
}
