import { CannotCheck } from '../../base/cannot-check.ts';
import type { Harness } from '../../histories/execute/harness.ts';
import { giveEachFaultATurn } from '../../histories/search/last-turns.ts';
import { search } from '../../histories/search/search.ts';
import type { Options } from '../option-types.ts';
import type { Settings } from '../options.ts';
import { planOf } from '../plan.ts';
import { AS_A_MODULE, type Source } from '../source.ts';
import { searchShare, type ShardResult } from './shard-result.ts';

/** Searches in this process, or in as many as `workers` says. */
export async function searchEverywhere(harness: Harness, source: Source, settings: Settings): Promise<ShardResult> {
  const plan = planOf(settings);
  const searched =
    settings.workers > 1
      ? await (await import('./pool.ts')).searchInWorkers(harness, source, settings)
      : await (settings.shard ? searchShare : search)(harness, plan);
  return settings.shard ? searched : giveEachFaultATurn(harness, plan, searched);
}

/** Refuses what cannot be handed to another process. */
export function refuseIfUnshareable({ url }: Source, { workers }: Settings, { promise }: Options): void {
  if (workers === 1) return;
  if (!url)
    throw new CannotCheck('Workers are other processes, which cannot be handed a scenario object.', AS_A_MODULE);
  if (typeof promise === 'function') {
    throw new CannotCheck(
      'Workers are other processes, which cannot be handed a function as the `promise` option.',
      'Put that `promise` in the scenario.',
    );
  }
}
