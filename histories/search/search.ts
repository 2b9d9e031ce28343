/** Searches a scenario: for each of its workloads, validate and then search, with an even share of the budget. */
import { CRASHES } from '../../faults/fault-classes.ts';
import type { Contract } from '../../model/contract.ts';
import type { Executor } from '../execute/executor.ts';
import type { FaultModel } from '../execute/fault-model.ts';
import type { Harness } from '../execute/harness.ts';
import { wroteNothing } from '../execute/refusals.ts';
import { scheduleOf, type Failure } from '../execute/verdict.ts';
import { isGenerated, workloadOf } from '../execute/workload.ts';
import { checkFaultFree, failsToOverlap, hasWritten, isStateConstant } from '../validate/fault-free.ts';
import { assumeValid, validate } from '../validate/validate.ts';
import { Budget, stopwatchFor, type SearchLimits } from './budget.ts';
import { Counterexamples, type Counterexample } from './counterexamples.ts';
import { Coverage } from './coverage.ts';
import { Partition } from './partition.ts';
import { searchSecondCrashes, type SearchedWorkload } from './second-crashes.ts';
import { signatureOf } from './signature.ts';
import { WorkloadSearch, type OnFailure } from './workload-search.ts';

/** Random histories are for long workloads. With a given model, only this many get the checks of a fault-free run. */
const RANDOM_WORKLOADS_VALIDATED = 3;
/** With this many workloads for each share, a share takes whole ones. */
const WORKLOADS_TO_SPLIT = 8;
const WORKLOADS_WITH_SECOND_CRASHES = 20;

const MERGED_ORDERS =
  'Orders of overlapping operations that `read` shows alike were taken as one. If they differ later, a finding may be false: give a `model`.';
const NEVER_OVERLAPPED =
  '`concurrency` is set, but no two operations ever overlapped: each was over before the next began. To have synchronous code race, set `processes`.';
const VOLATILE_VALUES =
  '`read` shows times or random ids, which a fault can shift. States that differed only in new ones were taken as equal.';

/** What to look for. */
export interface Goal {
  readonly model: FaultModel;
  readonly contract: Contract;
  /** Failures that it refuses are passed over. */
  readonly isWanted: (failure: Failure) => boolean;
}

export interface SearchPlan extends Goal {
  /** How many workloads to generate, if the scenario generates them. */
  readonly runs: number;
  readonly limits: SearchLimits;
  readonly partition: Partition;
  /** Whether to go on to histories with two crashes, if those with one show nothing. */
  readonly triesSecondCrashes?: boolean | undefined;
  /** Called about ten times a second. */
  readonly onProgress?: ((coverage: Coverage) => void) | undefined;
}

export interface Searched {
  readonly coverage: Coverage;
  /** The simplest first. */
  readonly counterexamples: readonly Counterexample[];
}

export async function search(harness: Harness, plan: SearchPlan): Promise<Searched> {
  const { scenario, machine } = harness;
  const { limits, partition } = plan;
  const coverage = new Coverage();
  // A list of outcomes looks for no lost operation.
  coverage.showsChange = !plan.contract.judges || machine.traits.judgesItself === true;
  const counterexamples = new Counterexamples();
  const stopwatch = stopwatchFor(machine.traits, limits.seconds, () => plan.onProgress?.(coverage));
  const budget = new Budget({ ...limits, awaitsWrite: true }, stopwatch, coverage, partition);

  const total = isGenerated(scenario) ? plan.runs : 1;
  const takesWholeWorkloads = partition.hasEnough(total, WORKLOADS_TO_SPLIT);
  const ofWorkloads = takesWholeWorkloads ? partition : Partition.WHOLE;
  const ofEachWorkload = takesWholeWorkloads ? Partition.WHOLE : partition;
  const own = ofWorkloads.shareOf(total);

  const searched: SearchedWorkload[] = [];
  for (let done = 0; done < own; done++) {
    if (done > 0 && !(await hasRoomForWorkload(budget))) break;
    const workload = await workloadOf(scenario, plan.model.seed, ofWorkloads.nth(done));
    budget.shareAmong(own - done);
    if (ofEachWorkload.index === 0) {
      coverage.workloads++;
      coverage.operations += workload.ids.length;
    }
    const isTrusted = limits.isRandom === true && scenario.model !== undefined && done >= RANDOM_WORKLOADS_VALIDATED;
    const needsStates = plan.contract.judges || plan.model.depth > 1;
    const terms = { model: plan.model, contract: plan.contract, meter: coverage };
    let executor = await (needsStates && !isTrusted ? validate : assumeValid)(harness, workload, terms);
    const reopens = isTrusted || (await checkPlainRun(executor.with({ processes: 1 }), coverage));
    if (!reopens && !plan.model.hasAnyUnaimed(CRASHES)) executor = executor.with({ model: plan.model.withCleanEnds() });
    if (!isTrusted && plan.contract.judges) coverage.showsChange ||= !(await isStateConstant(executor));

    const onFailure = (of: Executor): OnFailure => collectingInto(counterexamples, of, plan);
    const workloadSearch = new WorkloadSearch(executor, budget, onFailure(executor), ofEachWorkload);
    if (plan.triesSecondCrashes && done < WORKLOADS_WITH_SECOND_CRASHES)
      searched.push({ executor, partition: ofEachWorkload, onFailure });
    await (limits.isRandom ? workloadSearch.random() : workloadSearch.systematic());
    const { volatile, hasMergedOnTrust } = executor.expectations;
    if (volatile?.haveShifted) coverage.caveats.add('volatile-values', VOLATILE_VALUES);
    if (hasMergedOnTrust && coverage.failing > 0) coverage.caveats.add('merged-orders', MERGED_ORDERS);
  }
  coverage.caveats.addAll(machine.caveats);
  if (plan.triesSecondCrashes && mayCrashTwice(harness, plan, coverage)) {
    const isBootDear = !machine.traits.inProcess || (scenario.processes ?? 1) > 1;
    coverage.secondCrashes = await machine.caveats.ignoring(() => searchSecondCrashes(searched, budget, isBootDear));
  }
  return { coverage, counterexamples: counterexamples.list() };
}

function mayCrashTwice({ machine }: Harness, { model, limits }: SearchPlan, { failing, wrote }: Coverage): boolean {
  if (failing > 0 || !wrote || limits.signal?.aborted) return false;
  return model.hasAny(['power', 'kill']) && !machine.traits.judgesItself;
}

async function hasRoomForWorkload(budget: Budget): Promise<boolean> {
  budget.shareAmong(1);
  if (await budget.allowsMore()) return true;
  budget.coverage.stopped = budget.reason;
  return false;
}

/** Gives whether a restart after it shows a right state. */
async function checkPlainRun(executor: Executor, coverage: Coverage): Promise<boolean> {
  const { scenario, machine } = executor.harness;
  const trace = await executor.firstBoot();
  coverage.wrote ||= hasWritten(machine, trace);
  // One of many generated workloads may well be empty, and a timer may write only in some other history.
  if (!coverage.wrote && !isGenerated(scenario) && !machine.traits.inProcess) throw wroteNothing(machine.traits);
  // This refuses a subject that is stuck one operation at a time too.
  if (trace.stuck) await executor.with({ concurrency: 1 }).firstBoot();
  await checkFaultFree(executor, trace);
  if (failsToOverlap(scenario, trace)) coverage.caveats.add('never-overlapped', NEVER_OVERLAPPED);
  return !executor.conditions.contract.judges || (await executor.restartAfter(trace)).type !== 'failed';
}

function collectingInto(
  counterexamples: Counterexamples,
  { harness, workload, model }: Executor,
  goal: Goal,
): OnFailure {
  return (failure, rank) => {
    if (!goal.isWanted(failure)) return 'unwanted';
    const found = {
      kind: failure.kind,
      signature: signatureOf(harness, failure),
      workload: workload.number,
      depth: model.depth,
      rank: [workload.number, ...rank()],
    };
    return counterexamples.consider(found, () => scheduleOf(failure)) ? 'news' : 'known';
  };
}
