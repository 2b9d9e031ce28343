/**
 * Learning each beginning of a long sequence from a run of its own would be quadratic. So once a few beginnings have been
 * asked for, one run reads after every operation, and gives them all. That holds only if reading changes nothing. So the
 * run must agree with every state that was learned alone, with the last, and with runs that read less often.
 */
import type { Caveats } from '../../base/caveats.ts';
import type { Derive, Expectations } from '../../model/expectations.ts';
import type { Sequence } from '../../model/sequence.ts';
import type { Learner } from './learn.ts';

const SHORT = 32;
/** So many beginnings of one sequence are learned alone. */
const SAMPLES = 4;
/** So many runs share the reads among them. A cache that one operation leaves stale shows in the run that reads just then. */
const SPARSE_RUNS = 4;

const LEARNED_ALONG = `Past operation ${SHORT}, the expected states were learned from runs that read on the way. They agreed, but a \`read\` that changes later reads could still hide a loss: give a \`model\`.`;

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
    if (count === SAMPLES && (await learnBeginnings(learner, toTheEnd(sequence, operations), known)))
      caveats.add('learned-along', LEARNED_ALONG);
    return state;
  };
}

function toTheEnd(sequence: Sequence, operations: number): Sequence {
  let whole = sequence;
  for (let place = sequence.highest + 1; place < operations; place++) whole = whole.plus(place, sequence.boot);
  return whole;
}

/** Gives whether any state was learned so. */
async function learnBeginnings(learner: Learner, whole: Sequence, known: Expectations): Promise<boolean> {
  const last = known.knows(whole) ? await known.after(whole) : await learner.after(whole);
  if (!last) return false;
  known.learn(whole, last);
  const steps = whole.steps();
  const unknown = steps.filter((step) => step.length > SHORT && !known.knows(step));
  if (unknown.length <= SPARSE_RUNS) return false;

  const states = await learner.atRestAlong(whole);
  for (const step of steps) {
    if (known.knows(step) && (await known.after(step))?.key !== states[step.length]?.key) return false;
  }
  for (let run = 0; run < SPARSE_RUNS; run++) {
    const readsAfter = (length: number): boolean => length % SPARSE_RUNS === run || length === whole.length;
    const sparse = await learner.atRestAlong(whole, readsAfter);
    if (states.some(({ key }, length) => readsAfter(length) && sparse[length]?.key !== key)) return false;
  }
  for (const step of unknown) {
    const state = states[step.length];
    if (state) known.learn(step, state);
  }
  return true;
}
