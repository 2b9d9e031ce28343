import type { Effect } from '../faults/disk/effects.ts';
import type { CallStep } from '../formats/report.ts';
import type { Harness } from '../histories/execute/harness.ts';
import { keyOfCall } from '../histories/execute/flush-patch.ts';
import { workloadOf } from '../histories/execute/workload.ts';
import type { Budget } from '../histories/search/budget.ts';
import { find } from '../histories/search/find.ts';
import type { Goal } from '../histories/search/search.ts';
import { validate } from '../histories/validate/validate.ts';
import { stepOf } from './timeline.ts';

/** The flushes that can all be left out, with the first workload still passing exhaustively. */
export async function spareFlushesOf(harness: Harness, { model, contract }: Goal, budget: Budget): Promise<CallStep[]> {
  const workload = await workloadOf(harness.scenario, model.seed, 0);
  const executor = (await validate(harness, workload, { model, contract })).with({ sites: true });
  const flushes = new Map<string, Effect>();
  for (const effect of (await executor.firstBoot()).disk.log.effects)
    if (effect.type === 'flush') flushes.set(keyOfCall(harness.shapes, { ...effect, call: 'fsync' }), effect);

  const spare = new Map<string, Effect>();
  for (const [key, effect] of flushes) {
    const patch = { insertions: [], skipped: [...spare.keys(), key] };
    const { failure, isComplete } = await find(executor.with({ patch }), () => true, Infinity, budget);
    if (!failure && isComplete) spare.set(key, effect);
  }
  return Array.from(spare.values(), (effect) => stepOf(effect));
}
