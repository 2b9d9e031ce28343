import { nameOf, type Effect } from '../../faults/disk/effects.ts';
import { isAimed, sights, type FaultClass } from '../../faults/fault-classes.ts';
import type { Moment } from './plan.ts';
import { strikeBefore, type Cut, type Stage } from './stage.ts';
import type { Trial } from './trial.ts';

/** A moment between two events of a boot. */
interface Point extends Moment {
  readonly effects: number;
  readonly marks: number;
  /** The effect just made, unless the last event was a mark. */
  readonly previous: Effect | undefined;
  /** The effect about to be made, unless the next event is a mark or the end. */
  readonly next: Effect | undefined;
}

/** Every way that a boot can end, in the order of time. */
export function cutsOf(trial: Trial, stage: Stage): Cut[] {
  const { faults } = trial.settings;
  const strike = stage.strike ?? strikeBefore(stage.after);
  // A dropped flush shows only in a power cut, so it brings its own.
  const dropped = strike?.fault === 'lost-flush';
  const mayStrike = (wanted: FaultClass): ((point: Point, everywhere: boolean) => boolean) => {
    const anywhere = faults.some((aim) => aim.fault === wanted && !isAimed(aim));
    const aimed = sights(faults.filter(isAimed), wanted);
    return ({ previous }, everywhere) =>
      (previous !== undefined && aimed(callOf(previous), nameOf(previous))) || (anywhere && everywhere);
  };
  const [kill, power, corrupt] = [mayStrike('kill'), mayStrike('power'), mayStrike('corrupt')];

  const cuts: Cut[] = [];
  const add = (crash: Cut['crash'], { operation, offset, effects, marks }: Point): void => {
    // Before its fault, a run is the same as the one without.
    if (!stage.strike || effects > stage.strike.at) cuts.push({ crash, operation, offset, effects, marks });
  };
  let last: Point | undefined;
  for (const point of pointsOf(trial, stage)) {
    last = point;
    const isSurpassed = isSurpassedByNext(trial, stage, point);
    const isAtRest = point.next === undefined && stage.standings[point.marks]!.inFlight.length === 0;
    if (kill(point, true) && stage.strike?.fault !== 'lost-flush') add('kill', point);
    if (power(point, !isSurpassed) || (dropped && !isSurpassed)) add('power', point);
    if (corrupt(point, isAtRest) && !strike) add('corrupt', point);
  }
  // A list of outcomes includes the history with no fault, unless a crash at its end stands for it or all is aimed.
  const unaimed = faults.filter((aim) => !isAimed(aim)).map(({ fault }) => fault);
  const isListed =
    trial.observe && !stage.after && unaimed.length > 0 && !unaimed.includes('kill') && !unaimed.includes('power');
  if (stage.strike ? !dropped : isListed) add('none', last!);
  return stage.number > trial.settings.depth ? cuts.filter(({ crash }) => crash === 'none') : cuts;
}

/** Whether a power cut at the next point allows all the states of one here, and promises no less. */
function isSurpassedByNext({ lab, settings, observe }: Trial, stage: Stage, { next, marks }: Point): boolean {
  if (next) return next.type !== 'flush' && next.type !== 'attributes';
  // A retry, a list of outcomes and a promise that takes `allowed` can each tell the moment before an acknowledgement from the next.
  const takesAllowed = typeof settings.promise === 'function' && settings.promise.length > 1;
  const isPlain = !lab.source.scenario.idempotent && !observe && !takesAllowed;
  return isPlain && stage.marks[marks]?.type === 'acknowledged';
}

/** The end of a boot that closed cleanly. */
export function cleanEnd({ disk, marks }: Stage): Cut {
  return { crash: 'none', operation: -1, offset: 0, effects: disk.log.effects.length, marks: marks.length };
}

function* pointsOf({ workload }: Trial, stage: Stage): Generator<Point> {
  const log = stage.disk.log.effects;
  let [effects, marks, operation, offset] = [stage.start, 0, -1, 0];
  let previous: Effect | undefined;
  for (;;) {
    const mark = stage.marks[marks]?.at === effects ? stage.marks[marks] : undefined;
    const next = mark ? undefined : log[effects];
    yield { effects, marks, operation, offset, previous, next };
    if (!mark && !next) return;
    previous = next;
    offset++;
    if (mark) marks++;
    else effects++;
    if (mark?.type === 'began') [operation, offset] = [workload.ids[mark.operation]!, 0];
  }
}

function callOf(effect: Effect): string {
  return effect.type === 'flush' ? 'fsync' : effect.call;
}
