import { CannotCheck } from '../../base/cannot-check.ts';
import type { Disk } from '../../faults/disk/disk.ts';
import { Expectations } from '../../model/expectations.ts';
import { Oracle } from '../../model/oracle.ts';
import type { Sequence } from '../../model/sequence.ts';
import { Stamps } from '../../model/stamps.ts';
import { copyOf, type State } from '../../model/state.ts';
import { brief } from './baseline.ts';
import { firstBoot } from './boot.ts';
import { NO_FAULT } from './plan.ts';
import { keysOnTheWay, learn } from './learn.ts';
import { withSettings, type Trial } from './trial.ts';

/** Holds the expected states, and a custom promise, against the live system. */
export async function checkModel(trial: Trial): Promise<void> {
  const { lab, workload, expectations, settings, observe } = trial;
  const whole = workload.ids.reduce((sequence, _, place) => sequence.plus(place, 1), expectations.empty);
  const expected = (await expectations.after(whole))!;
  if (typeof settings.promise === 'function' && !observe) await checkPromise(settings.promise, expected);
  if (!lab.strict && !observe) await learnShapes(trial);
  if (lab.source.scenario.model) return checkGiven(trial, whole);

  const twins = new Expectations((sequence) => learn(lab, workload, sequence, { boot: 2 }));
  if (!lab.strict || ((await twins.after(whole))!.key === expected.key && !(await hasPassingStamps(trial, whole))))
    return;
  expectations.stamps = new Stamps(expectations, twins);
  if (observe || typeof settings.promise === 'function') return;
  const [first, second] = [await expectations.after(expectations.empty), await twins.after(expectations.empty)];
  if (first!.key === second!.key) return;
  throw new CannotCheck(
    `The subject is not deterministic: before any operation, read gives ${brief(first!.value)} at one start and ${brief(second!.value)} at another.`,
    'Leave the times, random ids and pids that `open` draws out of `read`, or have `setup` open the system once.',
  );
}

/** Whether a state on the way holds a time or an id, as between a login and a logout. */
async function hasPassingStamps({ lab, workload }: Trial, whole: Sequence): Promise<boolean> {
  if (whole.length < 2) return false;
  const [one, other] = [await keysOnTheWay(lab, workload, whole, 1), await keysOnTheWay(lab, workload, whole, 2)];
  return one.some((key, at) => key !== other[at]);
}

/** A native program's randomness has no seed, and one cause must still look the same in every run. */
async function learnShapes(trial: Trial): Promise<void> {
  const { shapes } = trial.lab;
  if (shapes.compared.has(trial.workload.number)) return;
  shapes.compared.add(trial.workload.number);
  const run = async (): Promise<Disk> => (await firstBoot(withSettings(trial, { faults: [] }), NO_FAULT)).disk;
  shapes.compare(await run(), await run());
}

async function checkPromise(promise: (state: unknown, allowed: unknown[]) => unknown, { value }: State): Promise<void> {
  try {
    await promise(copyOf(value), [copyOf(value)]);
  } catch (error) {
    throw new CannotCheck(`With no fault, the promise threw ${String(error)}`, 'Have it return true or false.', {
      cause: error,
    });
  }
}

/** Overlapping operations may take effect in any order, but here they run one by one. */
async function checkGiven({ lab, workload, expectations, settings }: Trial, whole: Sequence): Promise<void> {
  const seen: State[] = [];
  seen.push((await learn(lab, workload, whole, { onTheWay: (state) => seen.push(state) }))!);
  for (const [length, sequence] of [expectations.empty, ...whole.steps()].entries()) {
    const [actual, expected] = [seen[length]!, (await expectations.after(sequence))!];
    if (actual.key === expected.key) continue;
    // A subject that lags behind its acknowledgements has a bug for the search to report.
    const oracle = await Oracle.of(expectations, settings.promise, { sequences: [sequence], weak: true });
    if (await oracle.accepts(actual)) continue;
    const when = length === 0 ? 'before any operation' : `after operation ${length}`;
    throw new CannotCheck(
      `With no fault, ${when}, read gives ${brief(actual.value)} but the model gives ${brief(expected.value)}.`,
      'Correct the model or the subject. Without `model`, the expected states are learned from `read`.',
    );
  }
}
