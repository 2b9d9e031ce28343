/**
 * Learning each beginning of a long sequence from a run of its own would be quadratic. So once a few beginnings have been
 * asked for, one run reads after every operation, and gives them all. That holds only if reading changes nothing, so the
 * run must agree with every state that was learned alone: the last, and those where an operation seemed to change nothing,
 * as it would behind a stale cache.
 */
import type { Caveats } from '../../base/caveats.ts';
import type { Derive, Expectations } from '../../model/expectations.ts';
import type { Sequence } from '../../model/sequence.ts';
import type { Learner } from './learn.ts';

const SHORT = 32;
/** So many beginnings of one sequence are learned alone. */
const SAMPLES = 4;
const MOST_UNCHANGED = 8;

const MANY_UNCHANGED =
  'Many operations seemed to change nothing, and their states were learned from one run that reads after each. If `read` keeps a cache, that may hide a loss: give a `model`.';

export function learningAlong(learner: Learner, operations: number, caveats: Caveats): Derive {
  /** By the sequence that goes on to the workload's end: how many of its beginnings were asked for. */
  const asked = new Map<string, number>();
  return async (sequence, known) => {
    const state = await learner.after(sequence);
    if (sequence.length <= SHORT || !state) return state;
    const family = sequence.isStraight
      ? ''
      : `${sequence.straightPart.length} ${sequence.boot} ${sequence.firstLacking}`;
    const count = (asked.get(family) ?? 0) + 1;
    asked.set(family, count);
    known.learn(sequence, state);
    if (count === SAMPLES) await learnBeginnings(learner, toTheEnd(sequence, operations), known, caveats);
    return state;
  };
}

function toTheEnd(sequence: Sequence, operations: number): Sequence {
  let whole = sequence;
  for (let place = sequence.highest + 1; place < operations; place++) whole = whole.plus(place, sequence.boot);
  return whole;
}

async function learnBeginnings(
  learner: Learner,
  whole: Sequence,
  known: Expectations,
  caveats: Caveats,
): Promise<void> {
  const last = known.knows(whole) ? await known.after(whole) : await learner.after(whole);
  if (!last) return;
  known.learn(whole, last);
  const steps = whole.steps();
  const states = (await learner.atRestAlong(whole)).slice(1);
  const unchanged = steps.filter(
    (step, at) => step.length > SHORT && !known.knows(step) && states[at] && states[at].key === states[at - 1]?.key,
  );
  for (const step of unchanged.slice(0, MOST_UNCHANGED)) known.learn(step, await learner.after(step));
  for (const [at, step] of steps.entries()) {
    if (known.knows(step) && (await known.after(step))?.key !== states[at]?.key) return;
  }
  if (unchanged.length > MOST_UNCHANGED) caveats.add('learned-along', MANY_UNCHANGED);
  for (const [at, step] of steps.entries()) {
    const state = states[at];
    if (state && step.length > SHORT && !known.knows(step)) known.learn(step, state);
  }
}
