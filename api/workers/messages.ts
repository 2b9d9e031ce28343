// What passes between a check and its workers. All of it is plain data.
import type { CoverageData } from '../../histories/search/coverage.ts';
import type { SearchPlan } from '../../histories/search/search.ts';
import type { Settings } from '../options.ts';
import { planOf } from '../plan.ts';
import type { ShardResult } from './shard-result.ts';

export interface WorkerTask {
  readonly url: string;
  /** Counted from 0, which is the check's own process. */
  readonly worker: number;
  /** Differs by one from each neighbour's, so that native subjects spread over the cores. */
  readonly workerId: number;
  readonly stopsSpins: boolean;
  readonly home: boolean;
  /** A promise that is a function is the scenario's own, which the worker has too. */
  readonly settings: Omit<Settings, 'promise'> & { readonly promise: Settings['promise'] | undefined };
}

/** The answer to each report of progress. */
export interface Instruction {
  readonly stop: boolean;
  readonly isFailing: boolean;
}

export interface WorkerError extends Pick<Error, 'message' | 'stack' | 'cause'> {
  readonly isCannotCheck: boolean;
  readonly isNotSimulated: boolean;
  /** Set if all workers must start over with a simulated home. */
  readonly reachedHome: string | undefined;
}

/** The pool would flatten a thrown error, so it is returned. */
export type WorkerReply = ShardResult<CoverageData> | { readonly error: WorkerError };

/** How a worker hears from the others. */
export interface WorkerLink extends Pick<Settings, 'signal' | 'onProgress'> {
  readonly isFailingElsewhere: () => boolean;
}

export function planForWorker(settings: Settings, worker: number, link: WorkerLink): SearchPlan {
  const { signal, onProgress, isFailingElsewhere } = link;
  const plan = planOf({ ...settings, signal, onProgress });
  const partition = plan.partition.forWorker(worker, settings.workers);
  return { ...plan, partition, limits: { ...plan.limits, isFailingElsewhere } };
}
