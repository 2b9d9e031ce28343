// How much time there is to explain a verdict, once the search has given it.
import type { DiagnosisBudgets } from '../diagnosis/diagnose.ts';
import type { Harness } from '../histories/execute/harness.ts';
import { Budget, DEFAULT_SECONDS, stopwatchFor } from '../histories/search/budget.ts';
import type { ShrinkLimits } from '../histories/shrink/shrink-all.ts';
import type { Progress } from './option-types.ts';
import type { Settings } from './options.ts';

const MOST_OF_A_KIND = 12;
/** With a baseline, each step gets this many times what all of them would share. */
const PATIENCE_WITH_BASELINE = 4;
const SEARCHES_FOR_SPARE_FLUSHES = 6;
/** The user is waiting for the cause and its fix. Both take a bounded number of runs, so this only stops a subject that crawls. */
const SECONDS_FOR_A_CAUSE = 600;
/** Under strace every subject crawls, so there a cause gets only this many searches' time. */
const SEARCHES_FOR_A_NATIVE_CAUSE = 3;

export interface Effort {
  readonly shrinking: ShrinkLimits;
  readonly diagnosis: DiagnosisBudgets;
  spareFlushes(): Budget;
}

/** A budget of only time, counted from now. */
export function timeBudget(
  { machine }: Harness,
  { budget, signal }: Settings,
  seconds: number,
  onYield?: () => void,
): Budget {
  return new Budget({ seconds, signal }, stopwatchFor(machine.traits, budget, onYield));
}

/** `covered` is what the search came to. Progress repeats it, with the stage that is under way. */
export function effortFor(harness: Harness, settings: Settings, covered?: Progress): Effort {
  const { budget, baseline, shard, onProgress } = settings;
  const seconds = Math.max(DEFAULT_SECONDS, budget ?? 0) / 2;
  const forACause = harness.machine.traits.inProcess ? SECONDS_FOR_A_CAUSE : SEARCHES_FOR_A_NATIVE_CAUSE * 2 * seconds;
  let stage: Progress['stage'];
  const report = (): void => {
    if (covered)
      onProgress?.({ states: covered.states, recoveries: covered.recoveries, failing: covered.failing, stage });
  };
  const all = timeBudget(harness, settings, seconds, report);
  const during = (next: Progress['stage'], make: () => Budget) => (): Budget => {
    const isNew = next !== stage;
    stage = next;
    if (isNew) report();
    return make();
  };
  const patiently = (): Budget => all.fromNow(seconds * PATIENCE_WITH_BASELINE);
  // A cause that is left out, or named in haste, could pass for an accepted one.
  const until = (share: number) => (): Budget => (baseline ? patiently() : all.until(seconds * share));
  let forWholeProofs: Budget | undefined;
  let forProfiles: Budget | undefined;
  return {
    shrinking: {
      first: during('shrinking', patiently),
      budget: during('shrinking', until(0.6)),
      mostOfAKind: baseline ? Infinity : MOST_OF_A_KIND,
    },
    diagnosis: {
      cause: during('proving', () => all.fromNow(forACause)),
      wholeProof: () => (baseline ? patiently() : (forWholeProofs ??= patiently())),
      profiles: during('filesystems', () => (baseline ? patiently() : (forProfiles ??= all.fromNow(seconds)))),
      identity: baseline || shard ? patiently : undefined,
    },
    spareFlushes: () => all.fromNow(SEARCHES_FOR_SPARE_FLUSHES * (budget ?? DEFAULT_SECONDS)),
  };
}
