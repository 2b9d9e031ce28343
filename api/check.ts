/** One check, from the options to the report. docs/architecture.md follows a small one through every step. */
import { invariant } from '../base/invariant.ts';
import { diagnoseAll } from '../diagnosis/diagnose.ts';
import { spareFlushesOf } from '../diagnosis/spare-flushes.ts';
import type { LiveFinding, Report } from '../formats/report.ts';
import { wroteNothing } from '../histories/execute/refusals.ts';
import { shrinkAll } from '../histories/shrink/shrink-all.ts';
import { effortFor } from './effort.ts';
import { savedFindings } from './findings.ts';
import { withHarness } from './open-machine.ts';
import type { Options } from './option-types.ts';
import { settingsOf } from './options.ts';
import { goalOf, planOf } from './plan.ts';
import { headingOf, refuseIfNoFaultApplied, reportOf } from './build-report.ts';
import { asShard } from './shards/shard-report.ts';
import { loadSource } from './source.ts';
import { refuseIfUnshareable, searchEverywhere } from './workers/search-everywhere.ts';

const LEFT_OUT = 'Some failing states were not explained, and may have other causes. Check again once these are fixed.';

export async function check(given: unknown, options: Options = {}): Promise<Report<LiveFinding>> {
  const source = await loadSource(given, options ?? {});
  const settings = settingsOf(source.scenario, options);
  refuseIfUnshareable(source, settings, options);
  const plan = planOf(settings);

  return withHarness(source, settings, async (harness) => {
    // For each workload: validate, then search. This decides the verdict.
    const { coverage, counterexamples, calls } = await searchEverywhere(harness, source, settings);
    if (!coverage.wrote) throw wroteNothing(harness.machine.traits);
    const fails = counterexamples.length > 0;
    if (!fails && !settings.shard) refuseIfNoFaultApplied(headingOf(source, harness, settings), coverage);

    // All that follows only explains it.
    const goal = goalOf({ ...settings, depth: counterexamples[0]?.depth });
    const effort = effortFor(harness, settings, coverage);
    const { shrunk, leftOut } = await shrinkAll(harness, goal, counterexamples, effort.shrinking);
    const diagnosed = await diagnoseAll(shrunk, goal, effort.diagnosis);
    invariant(fails === diagnosed.length > 0, 'diagnosis keeps the verdict');
    invariant(fails || coverage.failing === 0, 'failing states imply a finding');
    if (leftOut > 0) coverage.caveats.add('unexplained-failures', LEFT_OUT);
    if (fails && settings.signal?.aborted) coverage.stopped = 'interrupt';

    const findings = savedFindings(source, settings, diagnosed, coverage.caveats);
    const spare = settings.spareFlushes && !fails && (await spareFlushesOf(harness, plan, effort.spareFlushes()));
    const report = {
      ...reportOf(source, harness, settings, coverage, findings),
      ...(spare && { spareFlushes: spare }),
    };
    if (!settings.shard) return report;
    return asShard(report, { source, harness, settings, coverage, calls, diagnosed, leftOut });
  });
}
