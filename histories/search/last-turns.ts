import type { FaultClass } from '../../faults/fault-classes.ts';
import type { Harness } from '../execute/harness.ts';
import { Counterexamples } from './counterexamples.ts';
import { Coverage } from './coverage.ts';
import { Partition } from './partition.ts';
import { search, type Searched, type SearchPlan } from './search.ts';

/**
 * A slow subject can use up its time before some class has struck at all. Each such class then gets one state, however
 * long that takes, so that a pass never rests on faults that were asked for and not tried.
 */
export async function giveEachFaultATurn(harness: Harness, plan: SearchPlan, searched: Searched): Promise<Searched> {
  const { stopped, injected } = searched.coverage;
  const mayPass = searched.counterexamples.length === 0 || plan.limits.seeksEveryCause;
  if (!mayPass || (stopped !== 'budget' && stopped !== 'recoveries')) return searched;

  const turns: Searched[] = [];
  const inapplicable: FaultClass[] = [];
  for (const fault of plan.model.classes.filter((it) => !injected[it])) {
    const faults = plan.model.faults.filter((aim) => aim.fault === fault);
    const model = plan.model.with({ faults, focus: { hasOnlyFaults: true } });
    const limits = { until: fault, signal: plan.limits.signal };
    const turn = await search(harness, {
      ...plan,
      model,
      limits,
      partition: Partition.WHOLE,
      onProgress: undefined,
      triesSecondCrashes: false,
    });
    if (!turn.coverage.stopped) inapplicable.push(fault);
    turns.push(turn);
  }
  const all = [searched, ...turns];
  const coverage = Coverage.joining(all.map((it) => it.coverage));
  // The turns went over workloads that are already counted, and ended as they were meant to.
  coverage.workloads = searched.coverage.workloads;
  coverage.operations = searched.coverage.operations;
  coverage.deviations = searched.coverage.deviations;
  coverage.cuts = searched.coverage.cuts;
  if (coverage.stopped !== 'interrupt') coverage.stopped = stopped;
  coverage.inapplicable = inapplicable;
  return { coverage, counterexamples: Counterexamples.joining(all.map((it) => it.counterexamples)) };
}
