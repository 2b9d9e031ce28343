// What the subject does when nothing stops it, to hold a failing history against.
import type { Disk } from '../../faults/disk/disk.ts';
import { ScheduleChooser } from '../../histories/execute/chooser.ts';
import type { Executor } from '../../histories/execute/executor.ts';
import { diskAfter, withBoot } from '../../histories/execute/running-boot.ts';
import type { Crash, Trace } from '../../histories/execute/trace.ts';
import { workloadOf } from '../../histories/execute/workload.ts';
import { assumeValid } from '../../histories/validate/validate.ts';

const IDLE_SECONDS = [60, 3600, 86_400];

const wholeRuns = new WeakMap<Executor, Promise<Trace>>();

/** A first boot with all the operations, of which shrinking may have left only one. */
export function wholeRun(executor: Executor): Promise<Trace> {
  const trace = wholeRuns.get(executor) ?? runWhole(executor);
  wholeRuns.set(executor, trace);
  return trace;
}

async function runWhole({ harness, model, workload, conditions }: Executor): Promise<Trace> {
  const whole = await workloadOf(harness.scenario, model.seed, workload.number);
  return assumeValid(harness, whole, { model, contract: conditions.contract, sites: conditions.sites }).firstBoot();
}

/** The operations before a crash, and then an idle process until it writes. It did so `from` that place in the log on. */
export async function lingering(
  { harness, workload }: Executor,
  { trace, cut }: Crash,
): Promise<{ disk: Disk; from: number } | undefined> {
  if (!harness.machine.traits.inProcess || trace.interleaving) return undefined;
  const places = trace.marks.slice(0, cut.marks).flatMap((it) => (it.type === 'began' ? [it.operation] : []));
  const disk = diskAfter(harness.prepared, 1);
  return withBoot(harness.machine, { disk, number: 1, sites: true, isAfterFault: () => true }, async (boot) => {
    if ((await boot.open()) ?? (await boot.apply(workload, places))) return undefined;
    const from = disk.log.effects.length;
    for (const seconds of IDLE_SECONDS) {
      if (!boot.hasWorkLeft || (await boot.waitUntil(disk.clock() + seconds * 1000))) return undefined;
      if (disk.log.effects.length > from) return { disk, from };
    }
    return undefined;
  });
}

/** The same boot, had its failed call succeeded. Up to that call the two are alike. */
export async function withoutFault(executor: Executor, { schedule, after }: Trace): Promise<Trace | undefined> {
  const chooser = new ScheduleChooser([{ ...schedule, fault: undefined, space: undefined }]);
  if (!after) return executor.firstBoot(chooser);
  // The chooser picks no ending, so the history stops with this boot.
  let next: Trace | undefined;
  await executor.continueAfter(after, chooser, (trace) => (next = trace));
  return next;
}
