import { CannotCheck } from '../../base/cannot-check.ts';
import { present } from '../../base/invariant.ts';
import type { Predicate } from '../../model/contract.ts';
import { Expectations } from '../../model/expectations.ts';
import { Oracle } from '../../model/oracle.ts';
import type { Sequence } from '../../model/sequence.ts';
import { copyOf, type State } from '../../model/state.ts';
import { VolatileValues } from '../../model/volatile-values.ts';
import type { Executor } from '../execute/executor.ts';
import { learningAlong } from '../execute/learn-along.ts';
import { Learner } from '../execute/learn.ts';
import { brief } from '../execute/refusals.ts';

/** Holds the expected states, and a custom promise, against the live system. */
export async function checkModel(executor: Executor): Promise<void> {
  const { harness, workload, expectations } = executor;
  const { predicate, judges } = executor.conditions.contract;
  const { deterministic } = harness.machine.traits;
  const whole = expectations.straight(workload.ids.length);
  const expected = await expectations.afterStraight(whole);
  if (judges && predicate) await checkPredicate(predicate, expected);
  if (judges && !deterministic) await learnShapes(executor);
  if (harness.scenario.model) await checkGivenModel(executor, whole);
  else if (deterministic) await findVolatileValues(executor, whole);
}

async function checkPredicate(predicate: Predicate, { value }: State): Promise<void> {
  try {
    await predicate(copyOf(value), [copyOf(value)]);
  } catch (error) {
    throw new CannotCheck(`With no fault, the promise threw ${String(error)}`, 'Have it return true or false.', {
      cause: error,
    });
  }
}

/** A real program's randomness has no seed, and one cause must still look the same in every run. */
async function learnShapes(executor: Executor): Promise<void> {
  const { shapes } = executor.harness;
  if (shapes.compared.has(executor.workload.number)) return;
  shapes.compared.add(executor.workload.number);
  const faultless = executor.with({ model: executor.model.with({ faults: [] }) });
  shapes.compare((await faultless.firstBoot()).disk, (await faultless.firstBoot()).disk);
}

/** Overlapping operations may take effect in any order, but here they run one by one. */
async function checkGivenModel(
  { harness, workload, expectations, conditions }: Executor,
  whole: Sequence,
): Promise<void> {
  const seen = await new Learner(harness, workload).along(whole);
  for (const sequence of [expectations.empty, ...whole.steps()]) {
    const { length } = sequence;
    const actual = present(seen[length], 'a straight run reads a state at each step');
    const expected = await expectations.afterStraight(sequence);
    if (actual.key === expected.key) continue;
    // A subject that lags behind its acknowledgements has a bug for the search to report.
    const lenient = await Oracle.of(expectations, conditions.contract, { sequences: [sequence], deviceLied: true });
    if (await lenient.accepts(actual)) continue;
    const when = length === 0 ? 'before any operation' : `after operation ${length}`;
    throw new CannotCheck(
      `With no fault, ${when}, read gives ${brief(actual.value)} but the model gives ${brief(expected.value)}.`,
      'Correct the model or the subject. Without `model`, the expected states are learned from `read`.',
    );
  }
}

/** Learns the states again in a later boot. What differs then is a time, a pid or a random value. */
async function findVolatileValues(
  { harness, workload, expectations, conditions }: Executor,
  whole: Sequence,
): Promise<void> {
  const early = new Learner(harness, workload, 1);
  const late = new Learner(harness, workload, 2);
  const twins = new Expectations(learningAlong(late, whole.length, harness.machine.caveats));
  const differsAtEnd = (await twins.afterStraight(whole)).key !== (await expectations.afterStraight(whole)).key;
  if (!differsAtEnd && !(await differOnTheWay(early, late, whole))) return;
  expectations.volatile = new VolatileValues(expectations, twins, harness.scenario.processes);
  if (!conditions.contract.comparesStates) return;

  const first = await expectations.afterStraight(expectations.empty);
  const second = await twins.afterStraight(expectations.empty);
  if (first.key === second.key) return;
  throw new CannotCheck(
    `The subject is not deterministic: before any operation, read gives ${brief(first.value)} at one start and ${brief(second.value)} at another.`,
    'Leave the times, random ids and pids that `open` draws out of `read`, or have `setup` open the system once.',
  );
}

/** A volatile value may come and go, as between a login and a logout. */
async function differOnTheWay(early: Learner, late: Learner, whole: Sequence): Promise<boolean> {
  if (whole.length < 2) return false;
  const one = await early.keysAlong(whole);
  const other = await late.keysAlong(whole);
  return one.some((key, at) => key !== other[at]);
}
