/**
 * Some bugs need two crashes: a recovery trusts what a killed process left unflushed, or is itself cut in two. With no
 * depth given, a search that found nothing looks for those too. It promises nothing, so it may stop anywhere.
 */
import { CannotCheck, StartsOver } from '../../base/cannot-check.ts';
import { CRASHES, IO_ERRORS } from '../../faults/fault-classes.ts';
import type { Executor } from '../execute/executor.ts';
import type { FaultModel, Focus } from '../execute/fault-model.ts';
import type { Budget } from './budget.ts';
import { Coverage, type SecondCrashes } from './coverage.ts';
import type { Partition } from './partition.ts';
import { WorkloadSearch, type OnFailure } from './workload-search.ts';

interface Stage {
  readonly focus: Focus;
  readonly hasIoFaults: boolean;
  /** Its states, for each further state of the first search. Counting states, not seconds, makes every run report the same. */
  readonly share: number;
  readonly leastStates: number;
  /** The part of the time by which it ends, whatever its states. */
  readonly endsBy: number;
}

/** A search of so many states should end in about a second, so each stage gets only its least. */
const SMALL = 500;

/** What a recovery got wrong mostly shows in the next operation or two. */
const SOON = { laterOperations: 2, isPlainOrder: true };

/** The likeliest first. The last has every history. */
const STAGES: readonly Stage[] = [
  { focus: { ...SOON, crashes: ['kill', 'power'] }, hasIoFaults: false, share: 1, leastStates: 1000, endsBy: 0.4 },
  { focus: { ...SOON, crashes: ['power', 'power'] }, hasIoFaults: false, share: 0.25, leastStates: 64, endsBy: 0.6 },
  { focus: { ...SOON, crashes: ['kill', 'power'] }, hasIoFaults: true, share: 0.5, leastStates: 32, endsBy: 0.85 },
  { focus: { crashes: [] }, hasIoFaults: true, share: 0.25, leastStates: 16, endsBy: 1 },
];

/** A workload whose first crashes have been searched. */
export interface SearchedWorkload {
  readonly executor: Executor;
  readonly partition: Partition;
  readonly onFailure: (executor: Executor) => OnFailure;
}

/** `first` is the budget of the search so far. */
export async function searchSecondCrashes(
  workloads: readonly SearchedWorkload[],
  first: Budget,
  isBootDear: boolean,
): Promise<SecondCrashes> {
  const time = first.onceMore(isBootDear);
  const searches: Coverage[] = [];
  for (const stage of STAGES) {
    const wanted =
      first.shareOf(stage.leastStates) + stage.share * Math.max(0, first.coverage.states - first.shareOf(SMALL));
    const budget = time.forPart(stage.endsBy, Math.ceil(wanted));
    searches.push(budget.coverage);
    await searchStage(stage, workloads, budget);
    if (budget.coverage.failing > 0 || budget.reason === 'interrupt') break;
  }
  const { states, recoveries, failing } = Coverage.joining(searches);
  return { states, recoveries, failing };
}

async function searchStage(stage: Stage, workloads: readonly SearchedWorkload[], budget: Budget): Promise<void> {
  for (const [done, { executor: shallow, partition, onFailure }] of workloads.entries()) {
    const model = modelFor(stage, shallow.model);
    if (!model) continue;
    budget.shareAmong(workloads.length - done);
    if (budget.isSpent) return;
    const executor = shallow.with({ model });
    const search = new WorkloadSearch(executor, budget, onFailure(executor), partition);
    try {
      await search.systematic();
    } catch (error) {
      // What cannot be checked this deep has been checked as deep as was asked.
      if (!(error instanceof CannotCheck) || error instanceof StartsOver) throw error;
      return;
    }
  }
}

function modelFor({ focus, hasIoFaults }: Stage, model: FaultModel): FaultModel | undefined {
  const isLast = focus.crashes?.length === 0;
  if (!focus.crashes?.every((crash) => model.hasAny([crash]))) return undefined;
  if (hasIoFaults && !isLast && !model.hasAny(IO_ERRORS)) return undefined;
  const faults = hasIoFaults ? model.faults : model.faults.filter(({ fault }) => CRASHES.includes(fault));
  return model.with({ faults, depth: 2, focus });
}
