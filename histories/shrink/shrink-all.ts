/** From a search's counterexamples to one shortest history for each signature that is left after shrinking. */
import { CannotCheck } from '../../base/cannot-check.ts';
import { groupBy } from '../../base/lists.ts';
import type { Executor } from '../execute/executor.ts';
import type { Harness } from '../execute/harness.ts';
import { nondeterministic } from '../execute/refusals.ts';
import { workloadOf } from '../execute/workload.ts';
import type { Budget } from '../search/budget.ts';
import type { Counterexample } from '../search/counterexamples.ts';
import { find } from '../search/find.ts';
import type { Goal } from '../search/search.ts';
import { isWithin, signatureOf, type Signature } from '../search/signature.ts';
import { validate } from '../validate/validate.ts';
import { shrinkValues } from './shrink-values.ts';
import { shrink, type FailingHistory } from './shrink.ts';

const SECONDS_TO_FIND_AGAIN = 30;

export interface Shrunk extends FailingHistory {
  readonly signature: Signature;
  /** The same history before its generated values were shrunk. */
  readonly asDrawn: FailingHistory;
  /** What it was shrunk from. */
  readonly original: Counterexample;
  /** The executor of that one's workload. */
  readonly whole: Executor;
}

export interface ShrinkLimits {
  /** Gives the budget for each step on the first counterexample of a kind, which is always told. */
  readonly first: () => Budget;
  /** The same for the others. */
  readonly budget: () => Budget;
  readonly mostOfAKind: number;
}

/** `leftOut` counts the counterexamples for which there was no room or time. The first of each kind always has both. */
export async function shrinkAll(
  harness: Harness,
  { model, contract, isWanted }: Goal,
  counterexamples: readonly Counterexample[],
  { first, budget, mostOfAKind }: ShrinkLimits,
): Promise<{ shrunk: Shrunk[]; leftOut: number }> {
  const wholes = new Map<number, Executor>();
  const shrunk: Shrunk[] = [];
  let leftOut = 0;
  for (const original of inTurns(counterexamples)) {
    const ofKind = shrunk.filter(({ failure }) => failure.kind === original.kind);
    const isCovered = (signature: Signature): boolean => ofKind.some((other) => isWithin(other.signature, signature));
    if (isCovered(original.signature)) continue;
    if (ofKind.length === mostOfAKind || (ofKind.length > 0 && budget().isSpent)) {
      leftOut++;
      continue;
    }
    const whole =
      wholes.get(original.workload) ??
      (await validate(harness, await workloadOf(harness.scenario, model.seed, original.workload), { model, contract }));
    wholes.set(original.workload, whole);
    const own = ofKind.length === 0 ? first : budget;
    const smallest = await shrink(await reproduce(whole, original, own()), isWanted, own());
    const signature = signatureOf(harness, smallest.failure);
    if (isCovered(signature)) continue;
    shrunk.push({ ...(await shrinkValues(smallest, isWanted, own())), asDrawn: smallest, signature, original, whole });
  }
  return { shrunk, leftOut };
}

/** The first of each kind, then the second of each, so that no kind is left out if time runs short. */
export function inTurns<T extends { readonly kind: string }>(items: readonly T[]): T[] {
  const turns = new Map<T, number>();
  for (const ofKind of groupBy(items, ({ kind }) => kind).values())
    ofKind.forEach((item, turn) => turns.set(item, turn));
  return items.toSorted((a, b) => (turns.get(a) ?? 0) - (turns.get(b) ?? 0));
}

async function reproduce(
  executor: Executor,
  { schedule, kind }: Counterexample,
  budget: Budget,
): Promise<FailingHistory> {
  const again = await executor.failureOf(schedule);
  if (again?.kind === kind) return { executor, failure: again };
  if (executor.harness.machine.traits.deterministic)
    throw nondeterministic('a history that failed did not fail in the same way again');
  // A real program's names and sizes vary, so the same choices can lead elsewhere.
  const found = await find(executor, (it) => it.kind === kind, Infinity, budget.regardless(SECONDS_TO_FIND_AGAIN));
  const failure = found.failure ?? again;
  if (failure) return { executor, failure };
  throw new CannotCheck(
    `A history failed (${kind}), but no such failure could be found again.`,
    'Check again, with a larger `budget`.',
  );
}
