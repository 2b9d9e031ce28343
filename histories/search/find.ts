import type { Executor } from '../execute/executor.ts';
import type { Failure } from '../execute/verdict.ts';
import type { Budget } from './budget.ts';
import type { Coverage } from './coverage.ts';
import { WorkloadSearch } from './workload-search.ts';

export interface Found {
  readonly failure: Failure | undefined;
  /** Whether every state was visited. */
  readonly isComplete: boolean;
  /** Whether a failure of some other sort was seen. */
  readonly sawOthers: boolean;
  readonly coverage: Coverage;
}

/** A short search for the first failure of one sort, within the time of `budget`. */
export async function find(
  executor: Executor,
  isWanted: (failure: Failure) => boolean,
  mostStates: number,
  budget: Budget,
): Promise<Found> {
  let failure: Failure | undefined;
  let sawOthers = false;
  const own = budget.forFirstFailure(mostStates);
  const search = new WorkloadSearch(executor, own, (seen) => {
    if (!isWanted(seen)) {
      sawOthers = true;
      return 'unwanted';
    }
    failure = seen;
    return 'news';
  });
  await search.systematic();
  return { failure, isComplete: search.isComplete, sawOthers, coverage: own.coverage };
}
