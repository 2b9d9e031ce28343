/**
 * From shrunk failing histories to findings. Each runs once more with source lines, flushes are inserted until it passes,
 * and a short search on each real profile says which of them reach it. The verdict is already decided.
 */
import type { Finding } from '../formats/report.ts';
import type { Executor } from '../histories/execute/executor.ts';
import { lossesOf } from '../histories/execute/losses.ts';
import { scheduleOf, type Failure } from '../histories/execute/verdict.ts';
import type { Budget } from '../histories/search/budget.ts';
import type { Goal } from '../histories/search/search.ts';
import { signatureOf, type Signature } from '../histories/search/signature.ts';
import type { Shrunk } from '../histories/shrink/shrink-all.ts';
import type { FailingHistory } from '../histories/shrink/shrink.ts';
import { causeOf, faultlessCause, type Cause } from './cause.ts';
import { failsAnyRestart, isRace } from './faultless.ts';
import { findingOf } from './finding.ts';
import { repairByFlushes } from './flush-repair.ts';
import { CauseFilter, fewestCausesFirst, realFirst } from './one-per-cause.ts';
import { causeAmongProcesses } from './processes/blame.ts';
import { profilesReaching } from './real-profiles.ts';

export interface Diagnosed extends FailingHistory {
  readonly finding: Omit<Finding, 'replay'>;
  /** The lines to change. Shards need it to agree on one finding for each cause. */
  readonly place: string | undefined;
}

/** Each gives the budget for one step. */
export interface DiagnosisBudgets {
  cause(): Budget;
  profiles(): Budget;
}

/** One finding for each cause. */
export async function diagnoseAll(
  histories: readonly Shrunk[],
  goal: Goal,
  budgets: DiagnosisBudgets,
): Promise<(Shrunk & Diagnosed)[]> {
  const signatures = histories.map(({ signature }) => signature);
  const filter = new CauseFilter();
  const diagnosed: (Shrunk & Diagnosed)[] = [];
  for (const shrunk of histories.toSorted(fewestCausesFirst)) {
    const budget = budgets.cause();
    // Many quick steps must still let a signal through.
    await budget.allowsMore();
    const history = await withSites(shrunk, budget);
    const cause = await causeFor(history, shrunk.whole, goal, signatures, budget);
    if (!filter.isNew(cause.key, cause.place, history.failure.kind)) continue;
    const profiles = await profilesReaching(history, goal, budgets.profiles());
    diagnosed.push({ ...shrunk, ...history, place: cause.place, finding: findingOf(history, cause, profiles) });
  }
  return diagnosed.sort(realFirst);
}

export async function diagnoseOne(found: FailingHistory, goal: Goal, budget: Budget): Promise<Diagnosed> {
  const history = await withSites(found, budget);
  const cause = await causeFor(history, history.executor, goal, [], budget);
  const profiles = await profilesReaching(history, goal, budget);
  return { ...history, place: cause.place, finding: findingOf(history, cause, profiles) };
}

/** A fix is proven on `whole`, the workload that the history was shrunk from. */
async function causeFor(
  history: FailingHistory,
  whole: Executor,
  goal: Goal,
  signatures: readonly Signature[],
  budget: Budget,
): Promise<Cause> {
  const amongProcesses = await causeAmongProcesses(history, budget);
  if (amongProcesses) return amongProcesses;
  if (await isRace(history.executor)) return faultlessCause(history, 'race');
  const mayTry = lossesOf(history.failure).length > 0 && !budget.isSpent;
  const repair = mayTry ? await repairByFlushes(history, whole, goal, signatures, budget) : undefined;
  const cause = await causeOf(history, repair, mayTry && !budget.isSpent);
  const isSettled = cause.flushes.length > 0 || cause.pattern === 'acknowledged early';
  if (!isSettled && (await failsAnyRestart(history.executor))) return faultlessCause(history, 'not restored');
  return history.executor.harness.shapes.sitesTellCalls ? cause : { ...cause, place: undefined };
}

/** Stacks are slow to gather, so only a failure that will be told gets them. */
async function withSites({ executor: plain, failure }: FailingHistory, budget: Budget): Promise<FailingHistory> {
  const executor = plain.with({ sites: true });
  const { harness } = executor;
  const rerun = async (): Promise<Failure | undefined> =>
    harness.machine.traits.recordsSites ? executor.failureOf(scheduleOf(failure)) : undefined;
  if (harness.shapes.sitesTellCalls) return { executor, failure: (await rerun()) ?? failure };
  // A real program's run may go another way, and its stacks are too slow for the runs that follow.
  const again = await budget.excluding(rerun);
  const causesOf = (it: Failure): string => `${it.kind} ${signatureOf(harness, it).causes.join()}`;
  return { executor: plain, failure: again && causesOf(again) === causesOf(failure) ? again : failure };
}
