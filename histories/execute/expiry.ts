/**
 * Sessions, caches and tokens are meant to go. So before a state is called wrong, the same time passes on a live
 * process, with no fault and no restart. If `read` comes to show that state there too, nothing was lost.
 */
import type { LateAct } from '../../faults/machine.ts';
import { hasGainedCopies, isBetween } from '../../model/between.ts';
import type { Expectations } from '../../model/expectations.ts';
import { isStepFailure, type Observation } from '../../model/observation.ts';
import type { Oracle } from '../../model/oracle.ts';
import type { Sequence } from '../../model/sequence.ts';
import type { State } from '../../model/state.ts';
import type { Harness } from './harness.ts';
import { Learner, type Timetable } from './learn.ts';
import { timeOf } from './restart.ts';
import { crashesUpTo, type Crash, type Mark } from './trace.ts';
import type { Workload } from './workload.ts';

const MOST_SEQUENCES = 16;
const EXPIRED =
  'Some of the state vanishes or changes with time, also with no fault. That was taken for expiry, so its loss could not show. If nothing is meant to expire, a timer is losing data.';

/** When things happened after the last crash. */
export interface AfterCrash {
  /** Of each `read`. The last one showed the state. */
  readonly readAt: readonly number[];
  /** The operations of a follow-up, which came right after the first `read`. */
  readonly followUp?: readonly number[] | undefined;
}

/** Says of a state whether time alone brings it. */
type IsAged = (state: State) => boolean;

/** By sequence and timetable. */
const aged = new WeakMap<Sequence, Map<string, IsAged>>();

export class Expiry {
  readonly #harness: Harness;
  readonly #expectations: Expectations;
  readonly #learner: Learner;
  readonly #lateActs: readonly LateAct[] | undefined;

  constructor(harness: Harness, workload: Workload, expectations: Expectations, lateActs?: readonly LateAct[]) {
    this.#lateActs = lateActs;
    this.#harness = harness;
    this.#expectations = expectations;
    this.#learner = new Learner(harness, workload);
  }

  /** It takes the machine. */
  async explains(state: Observation, oracle: Oracle, crash: Crash, after: AfterCrash): Promise<boolean> {
    const { machine } = this.#harness;
    if (isStepFailure(state) || !machine.hasShownTime?.()) return false;
    const timetable = timetableOf(crash, after);
    for (const sequence of oracle.acceptedSequences(MOST_SEQUENCES)) {
      if (!(await this.#ageingOf(sequence, timetable))(state)) continue;
      machine.caveats.add('expiry', EXPIRED);
      return true;
    }
    return false;
  }

  async #ageingOf(sequence: Sequence, timetable: Timetable): Promise<IsAged> {
    const known = aged.get(sequence) ?? new Map<string, IsAged>();
    aged.set(sequence, known);
    const times = sequence.steps().map(({ operation }) => timetable.beganAt.get(operation));
    const key = `${times.join()} ${timetable.readAt.join()}`;
    const isAged = known.get(key) ?? (await this.#age(sequence, timetable));
    known.set(key, isAged);
    return isAged;
  }

  async #age(sequence: Sequence, timetable: Timetable): Promise<IsAged> {
    const overTime = await this.#learner.statesOverTime(sequence, timetable, this.#lateActs);
    const withNoWait = await this.#expectations.after(sequence);
    // Time may take entries away, or change them. Nothing is meant to double them.
    const states = overTime.filter(({ value }) => !hasGainedCopies(withNoWait?.value, value));
    const expired = new Set(states.map(({ key }) => key));
    expired.delete(withNoWait?.key ?? '');
    const last = states.at(-1);
    if (last && last.key !== withNoWait?.key) {
      // A crash may cut a sweep short, and a restart shifts its times.
      const starts = [withNoWait, states[0]].filter((start) => start !== undefined);
      return ({ key, value }) => expired.has(key) || starts.some((start) => isBetween(start.value, value, last.value));
    }
    // Where it ends as with no wait, an earlier state was only late to go, as before a debounced write.
    for (const earlier of [this.#expectations.empty, ...sequence.steps()])
      expired.delete((await this.#expectations.after(earlier))?.key ?? '');
    return ({ key }) => expired.has(key);
  }
}

function timetableOf(last: Crash, { readAt, followUp = [] }: AfterCrash): Timetable {
  const beganAt = new Map<number, number>();
  const note = (mark: Mark): unknown => mark.type === 'began' && beganAt.set(mark.operation, Math.floor(mark.time));
  for (const { trace, cut } of crashesUpTo(last)) trace.marks.slice(0, cut.marks).forEach(note);
  for (const place of followUp) beganAt.set(place, Math.floor(readAt[0] ?? 0));
  // A sweep that the crash cut short leaves the state from before it, and one that only a timer makes stays undone.
  const crashedAt = inSeconds(timeOf(last));
  return { beganAt, readAt: [crashedAt - 1, crashedAt + 999, ...readAt.map(Math.floor)].sort((a, b) => a - b) };
}

/** Rounded, so that many histories share one run. */
function inSeconds(time: number): number {
  return Math.floor(time / 1000) * 1000;
}
