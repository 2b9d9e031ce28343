/**
 * From shrunk failing histories to findings. Each runs once more with source lines, and experiments find its cause. Then
 * a short search on each real profile says which of them reach it. The verdict is already decided.
 */
import type { Finding, Identity } from '../formats/report.ts';
import type { Executor } from '../histories/execute/executor.ts';
import { scheduleOf, type Failure } from '../histories/execute/verdict.ts';
import type { Budget } from '../histories/search/budget.ts';
import type { Goal } from '../histories/search/search.ts';
import { signatureOf } from '../histories/search/signature.ts';
import type { Shrunk } from '../histories/shrink/shrink-all.ts';
import type { FailingHistory } from '../histories/shrink/shrink.ts';
import { causeOf, type Cause, type CauseBudgets } from './cause.ts';
import { findingOf, kindOf } from './finding.ts';
import { HarmedPaths } from './identity/harmed-paths.ts';
import { idOf } from './identity/id.ts';
import { fewestCausesFirst, onePerCauseAndKind, realFirst, type Showing } from './one-per-cause.ts';
import { profilesReaching } from './real-profiles.ts';

export interface Diagnosed extends FailingHistory {
  readonly finding: Omit<Finding, 'replay'>;
}

/** Shards need `showing` to agree on one finding for each cause. */
export type Grouped = Shrunk & Diagnosed & { readonly showing: Showing };

/** Each gives the budget for one step. */
export interface DiagnosisBudgets extends CauseBudgets {
  profiles(): Budget;
  /** Only where a baseline may judge the findings. */
  readonly identity?: (() => Budget) | undefined;
}

/** One finding for each cause and kind. */
export async function diagnoseAll(
  histories: readonly Shrunk[],
  goal: Goal,
  budgets: DiagnosisBudgets,
): Promise<Grouped[]> {
  const signatures = histories.map(({ signature }) => signature);
  const harmed = new Map<Executor, HarmedPaths>();
  const explained = [];
  for (const shrunk of histories.toSorted(fewestCausesFirst)) {
    const { whole } = shrunk;
    // Many quick steps must still let a signal through.
    await budgets.cause().allowsMore();
    const history = await withSites(shrunk, budgets.wholeProof());
    const asDrawn =
      shrunk.asDrawn.failure === shrunk.failure ? history : await withSites(shrunk.asDrawn, budgets.wholeProof());
    const cause = await causeOf(history, { whole, asDrawn, signatures }, goal, budgets);
    if (budgets.identity && !harmed.has(whole)) harmed.set(whole, await HarmedPaths.in(whole));
    const paths = harmed.get(whole);
    const identity = paths && budgets.identity && (await identityOf(history, cause, paths, budgets.identity()));
    const { id, line, marks, pattern, flushes } = cause;
    const isTentative = pattern === 'unknown' || (pattern === 'missing flush' && flushes.length === 0);
    const showing = { id, line, marks, kind: kindOf(history, cause), isTentative, identity };
    explained.push({ history: { ...shrunk, ...history }, cause, showing });
  }

  const diagnosed: Grouped[] = [];
  for (const [{ history, cause, showing }, names] of onePerCauseAndKind(explained)) {
    const marks = await profilesReaching(history, goal, budgets.profiles());
    const finding = findingOf(history, cause, names, marks);
    diagnosed.push({ ...history, finding, showing: { ...showing, identity: names.identity } });
  }
  return diagnosed.sort(realFirst);
}

export async function diagnoseOne(found: FailingHistory, goal: Goal, budgets: DiagnosisBudgets): Promise<Diagnosed> {
  const history = await withSites(found, budgets.wholeProof());
  const cause = await causeOf(history, { whole: history.executor, asDrawn: history, signatures: [] }, goal, budgets);
  const marks = await profilesReaching(history, goal, budgets.profiles());
  return { ...history, finding: findingOf(history, cause, { id: cause.id, cause: cause.id }, marks) };
}

async function identityOf(
  history: FailingHistory,
  cause: Cause,
  harmed: HarmedPaths,
  budget: Budget,
): Promise<Identity> {
  const { executor, failure } = history;
  const own = harmed.of(failure, executor.workload);
  const targets = cause.flushes.map(({ target }) => target).sort();
  const lastingId = own.length > 0 ? idOf([failure.kind, cause.pattern, ...targets, ...own].join()) : cause.id;
  return { ids: [cause.id], lastingId, paths: await harmed.ofAllLike(history, budget) };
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
