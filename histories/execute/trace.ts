/**
 * A crash is a cut in a trace. The subject runs a boot to its end, once, and the trace holds all that happened in order:
 * its effects on the disk, and the marks of what it told its caller. Any prefix of that is a moment at which the boot
 * could have ended, and needs no run of its own.
 */
import { present } from '../../base/invariant.ts';
import type { Disk } from '../../faults/disk/disk.ts';
import type { Effect } from '../../faults/disk/effects.ts';
import type { FaultClass } from '../../faults/fault-classes.ts';
import type { Turn } from '../../faults/group.ts';
import type { IoFault } from '../../faults/io/io-faults.ts';
import type { HastenedTimer } from '../../faults/machine.ts';
import { isExit, type BootSchedule, type Ending, type Position } from '../../faults/schedule.ts';
import type { Exchange, Linearizations } from '../../model/linearizations.ts';
import type { StepFailure } from '../../model/observation.ts';

/** The I/O fault of a history, and where in its boot's log it struck. */
export interface InjectedFault extends IoFault {
  readonly at: number;
  readonly call: string;
  readonly path: string;
}

/** An exchange with the caller, and how many effects the log held then. */
export type Mark = Exchange & { readonly at: number; readonly time: number; readonly error?: string | undefined };

export type TraceEvent = Effect | Mark;

/** A turn of one of several processes, and where in the trace it ended. */
export interface TracedTurn extends Turn, Prefix {
  /** What made the process give up, if no mark tells of it. */
  readonly error: string | undefined;
}

export interface Interleaving {
  readonly turns: readonly TracedTurn[];
}

/** A signal from outside, and where in the trace it came. */
export interface Signal extends Prefix {
  readonly name: string;
}

/** A boot that has run to its end. It never changes again. */
export interface Trace {
  /** 1 for the first boot. */
  readonly number: number;
  readonly after: Crash | undefined;
  readonly disk: Disk;
  /** Where its effects begin: after a kill the log goes on from the earlier boot's. */
  readonly start: number;
  readonly marks: readonly Mark[];
  /** What the subject owed after each number of marks. */
  readonly linearizations: readonly Linearizations[];
  readonly injected: InjectedFault | undefined;
  readonly signal: Signal | undefined;
  /** The line of a call that was made to wait until no other was left. */
  readonly delayedAt: string | undefined;
  /** The last timer that fired before it would in the plain order. */
  readonly hastened: HastenedTimer | undefined;
  /** Set if a process died or hung, in an order other than the plain one, with no fault to excuse it. */
  readonly stuck: StepFailure | undefined;
  /** Whether the process ended as if all were saved: nobody was told of an error, or could not have been. */
  readonly exitedCleanly: boolean;
  readonly schedule: BootSchedule;
  /** Set if several processes made it. */
  readonly interleaving?: Interleaving | undefined;
  /** Whether it is a first boot that ran as learning runs one: an operation at a time, in the plain order, with no fault. */
  readonly isPlain: boolean;
}

/** The beginning of a trace: how many of the log's effects, and of the boot's marks. */
export interface Prefix {
  readonly effects: number;
  readonly marks: number;
}

export interface Cut extends Ending, Prefix {}

export interface Crash {
  readonly trace: Trace;
  readonly cut: Cut;
}

export function isEffect(event: TraceEvent): event is Effect {
  return 'call' in event;
}

/** The events of a trace in the order of time, up to the end of a prefix. */
export function* eventsOf(trace: Trace, upTo: Prefix = cleanEnd(trace)): Generator<TraceEvent> {
  const { effects } = trace.disk.log;
  let at = trace.start;
  for (const mark of trace.marks.slice(0, upTo.marks)) {
    yield* effects.slice(at, mark.at);
    yield mark;
    at = Math.max(at, mark.at);
  }
  yield* effects.slice(at, upTo.effects);
}

/** The end of a boot that closed cleanly. */
export function cleanEnd({ disk, marks }: Trace): Cut {
  return { crash: 'none', operation: -1, offset: 0, effects: disk.log.effects.length, marks: marks.length };
}

/** What the subject owed after so many marks. */
export function owedAfter({ linearizations }: Trace, marks: number): Linearizations {
  return present(linearizations[marks], 'a trace has linearizations for each number of marks');
}

export function owedAt({ trace, cut }: Crash): Linearizations {
  return owedAfter(trace, cut.marks);
}

export function isAtRest(trace: Trace, marks: number): boolean {
  return owedAfter(trace, marks).inFlight.length === 0;
}

/** The crashes of a history, the first first. */
export function crashesUpTo(last: Crash): [Crash, ...Crash[]] {
  const crashes: [Crash, ...Crash[]] = [last];
  for (let crash = last.trace.after; crash; crash = crash.trace.after) crashes.unshift(crash);
  return crashes;
}

/** The turns that killed one process while the others went on. A crash at the very moment of one needs no such kill. */
export function killsBefore(
  { interleaving }: Trace,
  { effects, marks, crash }: Omit<Cut, keyof Position>,
): TracedTurn[] {
  const isBefore = (turn: TracedTurn): boolean => isExit(crash) || turn.effects + turn.marks < effects + marks;
  return interleaving?.turns.filter((turn) => turn.kills && isBefore(turn)) ?? [];
}

/** A history has at most one I/O fault. */
export function injectedBefore(last: Crash | undefined): InjectedFault | undefined {
  let crash = last;
  while (crash && !crash.trace.injected) crash = crash.trace.after;
  return crash?.trace.injected;
}

/** The I/O fault, if any, and then each kind of crash; or else `none`. `within` is a boot that went on after the last crash. */
export function faultsOf(crash: Crash, within?: Trace): FaultClass[] {
  const injected = within?.injected ?? injectedBefore(crash);
  const faults: FaultClass[] = injected ? [injected.fault] : [];
  for (const { trace, cut } of crashesUpTo(crash)) {
    if (trace.interleaving && killsBefore(trace, cut).length > 0) faults.push('kill');
    if (trace.signal && !faults.includes('term')) faults.push('term');
    if (cut.crash !== 'none' && !faults.includes(cut.crash)) faults.push(cut.crash);
  }
  return faults.length > 0 ? faults : ['none'];
}

/** Whether the device itself lied, so that a refusal to open, or an earlier whole state, is right. */
export function hasDeviceLied(crash: Crash): boolean {
  return crash.cut.crash === 'corrupt' || injectedBefore(crash)?.fault === 'lost-flush';
}

/** The calls of a boot, with names numbered by first use, so that temporary names do not count. Replay files hash this. */
export function callsOf({ disk, start, marks }: Trace): string[] {
  const numbers = new Map<string, number>();
  const numbered = (path: string): number => {
    const number = numbers.get(path) ?? numbers.size;
    numbers.set(path, number);
    return number;
  };
  const describe = (effect: Effect): string =>
    `${effect.call} ${numbered(effect.path)} ${effect.type === 'name' && effect.to ? numbered(effect.to) : ''}`;
  // The first release ran no hooks.
  return [
    ...disk.log.effects.slice(start, disk.actors?.hooksFrom).map(describe),
    ...marks.map(({ type, at }) => `${type} ${at}`),
  ];
}
