// What the subject does when nothing stops it, to hold a failing history against.
import { ScheduleChooser } from '../../histories/execute/chooser.ts';
import type { Executor } from '../../histories/execute/executor.ts';
import type { Trace } from '../../histories/execute/trace.ts';
import { workloadOf } from '../../histories/execute/workload.ts';
import { assumeValid } from '../../histories/validate/validate.ts';

/** A first boot with all the operations, of which shrinking may have left only one. */
export async function wholeRun({ harness, model, workload, conditions }: Executor): Promise<Trace> {
  const whole = await workloadOf(harness.scenario, model.seed, workload.number);
  return assumeValid(harness, whole, { model, contract: conditions.contract, sites: conditions.sites }).firstBoot();
}

/** The same boot, had its failed call succeeded. Up to that call the two are alike. */
export async function withoutFault(executor: Executor, { schedule, after }: Trace): Promise<Trace | undefined> {
  const chooser = new ScheduleChooser([{ ...schedule, fault: undefined, space: undefined }]);
  if (!after) return executor.firstBoot(chooser);
  const next = await executor.nextBoot(after, chooser);
  return next.type === 'traced' ? next.trace : undefined;
}
