/** Lists the ways in which a traced boot can end: a kind of crash, at a point between two events. */
import { nameOf, type Effect } from '../../faults/disk/effects.ts';
import { CRASHES, FAULT_CLASSES, isAimed, sights, type FaultClass } from '../../faults/fault-classes.ts';
import { writtenDowntime, isExit, type Position } from '../../faults/schedule.ts';
import type { FaultModel } from './fault-model.ts';
import type { Judge } from './judge.ts';
import { keyOfRestart } from './restart.ts';
import { cleanEnd, eventsOf, injectedBefore, isAtRest, isEffect, killsBefore, owedAfter } from './trace.ts';
import type { Cut, Prefix, Trace, TraceEvent } from './trace.ts';
import { idAt, type Workload } from './workload.ts';

/** A moment between two events of a boot. */
interface Point extends Position, Prefix {
  readonly previous: TraceEvent | undefined;
  readonly next: TraceEvent | undefined;
}

/** Every way that a boot can end, in the order of time. */
export function cutsOf(trace: Trace, workload: Workload, model: FaultModel, judge: Judge): Cut[] {
  const own = trace.injected;
  const injected = own ?? injectedBefore(trace.after);
  // A dropped flush shows only in a power cut, so it brings its own.
  const hasDroppedFlush = injected?.fault === 'lost-flush';
  const exit = trace.signal ? 'term' : 'none';
  const exits = own ? !hasDroppedFlush : exit === 'term' || needsCleanEnd(trace, model, judge);
  const kills = killsBefore(trace, cleanEnd(trace));
  // The kill of one process counts as a crash. What comes before it, a run without it has too.
  const mayCrash = trace.number + kills.length <= model.depth;
  const [kill, power, corrupt] = [targets(model, 'kill'), targets(model, 'power'), targets(model, 'corrupt')];
  // Up to its fault or signal, a run is the same as the one without.
  const sameUpTo = Math.max(own?.at ?? -1, trace.signal?.effects ?? -1);

  const cuts: Cut[] = [];
  const add = (crash: Cut['crash'], { operation, offset, effects, marks }: Point): void => {
    if (effects <= sameUpTo && crash !== 'term') return;
    if (crash !== (model.focus.crashes?.[trace.number - 1] ?? crash)) return;
    for (const seconds of model.downtimes)
      cuts.push({ crash, operation, offset, effects, marks, downtime: writtenDowntime(seconds) });
  };
  for (const point of pointsOf(trace, workload)) {
    const { next, marks } = point;
    if (mayCrash && !isAmongStores(point)) {
      const isNeeded = !isSurpassedByNext(point, judge);
      const isBetweenOperations = !(next && isEffect(next)) && isAtRest(trace, marks);
      if (kill(point, true) && own?.fault !== 'lost-flush') add('kill', point);
      if (power(point, isNeeded) || (hasDroppedFlush && isNeeded)) add('power', point);
      if (corrupt(point, isBetweenOperations) && !injected) add('corrupt', point);
    }
    if (!next && exits) add(exit, point);
  }
  return cuts;
}

/**
 * A subject that has met an error often refuses each further operation, and writes nothing. A crash among those refusals
 * leaves the disk that one before them does, and more states are right after it.
 */
export function withoutIdleFailures(trace: Trace, cuts: Cut[], judge: Judge): Cut[] {
  const failedAt = trace.marks.findIndex(({ type }) => type === 'failed');
  if (failedAt < 0 || trace.interleaving || (judge.contract.judges && judge.seesOperationsInFlight)) return cuts;
  const seen = new Set<string>();
  return cuts.filter((cut) => {
    if (cut.marks <= failedAt || isExit(cut.crash) || trace.marks[cut.marks - 1]?.type === 'acknowledged') return true;
    const key = `${cut.crash} ${cut.effects} ${owedAfter(trace, cut.marks).acknowledged} ${keyOfRestart({ trace, cut })}`;
    const isNew = !seen.has(key);
    seen.add(key);
    return isNew;
  });
}

/** Says of each point in turn whether a class strikes there: where it is aimed or, with no aim, wherever it suits. */
function targets(model: FaultModel, fault: FaultClass): (point: Point, suits: boolean) => boolean {
  const isUnaimed = model.hasAnyUnaimed([fault]);
  const isAimedAt = sights(model.faults.filter(isAimed), fault);
  return ({ previous }, suits) => {
    const follows = previous && isEffect(previous) && isAimedAt(callOf(previous), nameOf(previous));
    return follows || (isUnaimed && suits);
  };
}

/** Whether a power cut at the next point allows all the states of one here, and promises no less. */
function isSurpassedByNext({ next }: Point, judge: Judge): boolean {
  if (!next) return false;
  if (isEffect(next)) return next.type !== 'flush' && next.type !== 'attributes';
  return next.type === 'acknowledged' && !judge.seesOperationsInFlight;
}

/** Stores through a mapping are found together, and their order in the log is not the one in which they were made. */
function isAmongStores({ previous, next }: Point): boolean {
  const isStore = (event: TraceEvent | undefined): boolean => event?.type === 'write' && event.call === 'store';
  return isStore(previous) && isStore(next);
}

/** Whether a boot with no fault of its own ends cleanly in some history. Often a crash at its end stands for that. */
function needsCleanEnd(trace: Trace, model: FaultModel, { contract }: Judge): boolean {
  // Past the last crash, only a race can have left something new.
  if (trace.number > model.depth) return trace.schedule.turn !== undefined;
  if (trace.interleaving || trace.stuck || model.hasAny(['none'])) return true;
  const crashesAtEnd = model.hasAnyUnaimed(CRASHES);
  // Where all is aimed, a list of outcomes holds only what the aims bring about.
  if (!contract.judges) return !trace.after && !crashesAtEnd && model.hasAnyUnaimed(FAULT_CLASSES);
  // The boot after it may meet an I/O error or a signal, as the boot after a kill may.
  const leadsToFault =
    model.failsAfterExit || ((model.failsReads || model.hasAny(['term'])) && !model.hasAnyUnaimed(['kill']));
  // The plain boot is reopened before the search begins.
  return (!crashesAtEnd && !trace.isPlain) || leadsToFault || owedAfter(trace, trace.marks.length).revocable.length > 0;
}

function* pointsOf(trace: Trace, workload: Workload): Generator<Point> {
  let effects = trace.start;
  let marks = 0;
  let operation = -1;
  let offset = 0;
  let previous: TraceEvent | undefined;
  for (const next of eventsOf(trace)) {
    yield { effects, marks, operation, offset, previous, next };
    previous = next;
    offset++;
    if (isEffect(next)) effects++;
    else marks++;
    if (next.type === 'began') {
      operation = idAt(workload, next.operation);
      offset = 0;
    }
  }
  yield { effects, marks, operation, offset, previous, next: undefined };
}

export function callOf(effect: Effect): string {
  return effect.type === 'flush' ? 'fsync' : effect.call;
}
