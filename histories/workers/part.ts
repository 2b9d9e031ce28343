import { CannotCheck } from '../../base/cannot-check.ts';
import type { Options } from '../input/options.ts';
import { WHOLE, type Settings, type Shard } from '../input/settings.ts';
import type { Source } from '../input/source.ts';
import { workloadOf } from '../input/workload.ts';
import { digestOfOperations } from '../replay-file.ts';
import { callsOf, digestOf } from '../run/baseline.ts';
import { firstBoot } from '../run/boot.ts';
import type { Lab } from '../run/lab.ts';
import { nondeterministic } from '../run/observation.ts';
import { NO_FAULT } from '../run/plan.ts';
import { trialOf } from '../run/trial.ts';
import { search, type Hooks } from '../search/search.ts';
import { joinTallies, type Tally } from '../search/tally.ts';

/** A search, or a share of one. */
export interface Part {
  readonly tally: Tally;
  /** A digest of a run with no fault. Shares fit together only if they were cut from the same calls. */
  readonly calls: string | undefined;
}

export const UNEVEN_RECORDINGS =
  'The recordings of the native program differed between processes, so their shares may leave gaps.';

/** Refuses what cannot be handed to another process. */
export function checkForWorkers({ url }: Source, { workers }: Settings, { promise }: Options): void {
  if (workers === 1) return;
  if (!url) {
    throw new CannotCheck(
      'Workers are other processes, which cannot be handed a scenario object.',
      "Export the scenario as the default of a module, and pass that module's URL: check(new URL('./scenario.mjs', import.meta.url)).",
    );
  }
  if (typeof promise === 'function') {
    throw new CannotCheck(
      'Workers are other processes, which cannot be handed a function as the `promise` option.',
      'Put that `promise` in the scenario.',
    );
  }
}

export async function searchAll(lab: Lab, settings: Settings, hooks: Hooks): Promise<Part> {
  if (settings.workers === 1) return searchPart(lab, settings, hooks);
  return (await import('./pool.ts')).searchInWorkers(lab, settings, hooks);
}

export async function searchPart(lab: Lab, settings: Settings, hooks: Hooks): Promise<Part> {
  const tally = await search(lab, settings, hooks);
  if (settings.shard === WHOLE) return { tally, calls: undefined };
  const workload = await workloadOf(lab.source.scenario, settings.seed, 0);
  const stage = await firstBoot(trialOf(lab, workload, settings), NO_FAULT);
  return { tally, calls: digestOf([digestOfOperations(workload.operations), ...callsOf(stage)].join()) };
}

/** A worker's part. Whatever the number of workers, their parts make up exactly the shard. */
export function partOf({ shard: { index, count }, workers }: Settings, worker: number): Shard {
  return { index: index + count * worker, count: count * workers, ...(count > 1 && { shards: count }) };
}

export function joinParts(parts: readonly Part[], isStrict: boolean): Part {
  const tally = joinTallies(parts.map((part) => part.tally));
  const { calls } = parts[0]!;
  if (parts.every((part) => (part.calls ?? calls) === calls)) return { tally, calls };
  if (isStrict) throw nondeterministic('with no fault, two workers had different operations or made different calls');
  return {
    tally: { ...tally, stopped: tally.stopped ?? 'random', warnings: [...tally.warnings, UNEVEN_RECORDINGS] },
    calls,
  };
}
