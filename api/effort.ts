// How much time there is to explain a verdict, once the search has given it.
import type { DiagnosisBudgets } from '../diagnosis/diagnose.ts';
import type { Harness } from '../histories/execute/harness.ts';
import { Budget, DEFAULT_SECONDS, stopwatchFor } from '../histories/search/budget.ts';
import type { ShrinkLimits } from '../histories/shrink/shrink-all.ts';
import type { Settings } from './options.ts';

const MOST_OF_A_KIND = 12;
/** With a baseline, each step gets this many times what all of them would share. */
const PATIENCE_WITH_BASELINE = 4;
const SEARCHES_FOR_SPARE_FLUSHES = 6;

export interface Effort {
  readonly shrinking: ShrinkLimits;
  readonly diagnosis: DiagnosisBudgets;
  spareFlushes(): Budget;
}

/** A budget of only time, counted from now. */
export function timeBudget({ machine }: Harness, { budget, signal }: Settings, seconds: number): Budget {
  return new Budget({ seconds, signal }, stopwatchFor(machine.traits, budget));
}

export function effortFor(harness: Harness, settings: Settings): Effort {
  const { budget, baseline } = settings;
  const seconds = Math.max(DEFAULT_SECONDS, budget ?? 0) / 2;
  const all = timeBudget(harness, settings, seconds);
  // A cause that is left out, or named in haste, could pass for an accepted one.
  const until = (share: number) => (): Budget =>
    baseline ? all.fromNow(seconds * PATIENCE_WITH_BASELINE) : all.until(seconds * share);
  return {
    shrinking: { budget: until(0.6), mostOfAKind: baseline ? Infinity : MOST_OF_A_KIND },
    diagnosis: { cause: until(1), profiles: until(1.2) },
    spareFlushes: () => all.fromNow(SEARCHES_FOR_SPARE_FLUSHES * (budget ?? DEFAULT_SECONDS)),
  };
}
