/** A share of a search, by a shard or a worker, and how shares are joined. */
import { digestOf } from '../../base/digest.ts';
import type { Harness } from '../../histories/execute/harness.ts';
import { callsOf } from '../../histories/execute/trace.ts';
import { workloadOf } from '../../histories/execute/workload.ts';
import type { Counterexample } from '../../histories/search/counterexamples.ts';
import { Coverage, type CoverageData } from '../../histories/search/coverage.ts';
import { search, type SearchPlan } from '../../histories/search/search.ts';
import { assumeValid } from '../../histories/validate/validate.ts';
import { digestOfOperations } from '../replay-record.ts';

const UNEVEN_RECORDINGS =
  'The recordings of the native program differed between processes, so their shares may leave gaps.';

export interface ShardResult<Covered extends CoverageData = Coverage> {
  readonly coverage: Covered;
  readonly counterexamples: readonly Counterexample[];
  /** A digest of a run with no fault. Shares fit together only if they were cut from the same calls. */
  readonly calls?: string | undefined;
}

export async function searchShare(harness: Harness, plan: SearchPlan): Promise<ShardResult> {
  const { model, contract } = plan;
  const searched = await search(harness, plan);
  const workload = await workloadOf(harness.scenario, model.seed, 0);
  const trace = await assumeValid(harness, workload, { model, contract }).firstBoot();
  return { ...searched, calls: digestOf([digestOfOperations(workload.operations), ...callsOf(trace)].join()) };
}

type Share = Pick<ShardResult<CoverageData>, 'coverage' | 'calls'>;

export function haveSameCalls(shares: readonly Share[]): boolean {
  return new Set(shares.flatMap(({ calls }) => calls ?? [])).size <= 1;
}

export function joinedCoverage(shares: readonly Share[]): Coverage {
  const whole = Coverage.joining(shares.map(({ coverage }) => coverage));
  if (haveSameCalls(shares)) return whole;
  whole.stopped ??= 'random';
  whole.caveats.add('uneven-recordings', UNEVEN_RECORDINGS);
  return whole;
}
