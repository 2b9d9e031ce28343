import type { FaultClass } from '../faults/fault-classes.ts';
import { explain, type Explained } from './explain/explain.ts';
import { spareFlushesOf } from './explain/flushes.ts';
import { crashedDisk } from './explain/symptoms.ts';
import type { Options } from './input/options.ts';
import { settingsOf, WHOLE, type Settings } from './input/settings.ts';
import { loadSource } from './input/source.ts';
import { workloadOf } from './input/workload.ts';
import { replayOf, writeReplays } from './replay-file.ts';
import type { CallStep, LiveFinding, Report } from './report.ts';
import { wroteNothing } from './run/baseline.ts';
import { checkModel } from './run/check-model.ts';
import { withLab, type Lab } from './run/lab.ts';
import { trialOf } from './run/trial.ts';
import { paceOf } from './search/pace.ts';
import { DEFAULT_BUDGET } from './search/search.ts';
import type { Tally } from './search/tally.ts';
import { volumeOf } from './volume.ts';
import { checkForWorkers, searchAll, type Part } from './workers/part.ts';

const UNTOLD = 'Some failing states were not explained, and may have other causes. Check again once these are fixed.';

export async function check(given: unknown, options: Options = {}): Promise<Report<LiveFinding>> {
  const source = await loadSource(given, options?.timeout);
  const settings = settingsOf(source.scenario, options);
  checkForWorkers(source, settings, options);
  return withLab(
    source,
    settings.seed,
    async (lab) => conclude(lab, settings, await searchAll(lab, settings, options), options.signal),
    settings.timeout,
  );
}

/** Explains what a search found, and writes its replay files. */
export async function conclude(
  lab: Lab,
  settings: Settings,
  { tally: searched, calls }: Part,
  signal?: AbortSignal,
): Promise<Report<LiveFinding>> {
  if (!searched.wrote) throw wroteNothing();
  const { explained, untold } = await explain(lab, settings, searched.suspects, signal);
  const tally: Tally = {
    ...searched,
    stopped: signal?.aborted && explained.length > 0 ? 'interrupt' : searched.stopped,
    warnings: untold > 0 ? [...searched.warnings, UNTOLD] : searched.warnings,
  };
  const { index, count } = settings.shard;
  const paths = settings.out
    ? writeReplays(explained.map(replayOf), settings.out, count > 1 ? `-shard${index + 1}` : '')
    : [];
  const findings = explained.map((one, place) => liveFinding(one, paths[place] ?? null));
  const report = reportOf(lab, settings, tally, findings);
  const spares = settings.spareFlushes && findings.length === 0;
  const full = spares ? { ...report, spareFlushes: await spareFlushes(lab, settings, signal) } : report;
  if (settings.shard === WHOLE) return full;
  return (await import('./workers/shard-report.ts')).asShard(full, lab, settings, calls!, explained, untold);
}

async function spareFlushes(lab: Lab, settings: Settings, signal: AbortSignal | undefined): Promise<CallStep[]> {
  const trial = trialOf(lab, await workloadOf(lab.source.scenario, settings.seed, 0), settings);
  await checkModel(trial);
  const deadline = { pace: paceOf(lab, settings), seconds: 6 * (settings.budget ?? DEFAULT_BUDGET), signal };
  return spareFlushesOf(trial, deadline);
}

export function liveFinding({ finding, failure }: Explained, replay: string | null): LiveFinding {
  // Not enumerable, so that a finding stays plain data to compare and to print.
  const volume = { value: () => volumeOf(crashedDisk(failure)) };
  return Object.defineProperty({ ...finding, replay }, 'volume', volume) as LiveFinding;
}

export function reportOf(lab: Lab, settings: Settings, tally: Tally, findings: LiveFinding[]): Report<LiveFinding> {
  const { source, machine } = lab;
  const { profile, depth, promise, seed } = settings;
  const classes = [...new Set(settings.faults.map(({ fault }) => fault))];
  const unused = classes.filter((fault) => !tally.injected[fault]);
  const reason = tally.stopped ?? (classes.includes('corrupt') ? 'corrupt' : undefined);
  const departures = tally.departures === undefined || tally.departures < 0 ? null : tally.departures;
  return {
    scenario: source.name,
    verdict: findings.length > 0 ? 'fail' : 'pass',
    exhaustive: reason === undefined,
    bound: reason ? { reason, departures } : null,
    states: tally.states,
    recoveries: tally.recoveries,
    failingStates: tally.failing,
    workloads: tally.workloads,
    operations: tally.operations,
    injected: Object.fromEntries(classes.map((fault) => [fault, tally.injected[fault] ?? 0])),
    fs: profile.name,
    depth,
    promise: typeof promise === 'function' ? 'custom' : promise,
    seed,
    freshModules: machine.freshModules,
    warnings: [
      ...source.strangeFields.map((field) => `The scenario's field "${field}" means nothing to powercut.`),
      ...unused.map((fault) => neverApplied(fault, lab, tally)),
      ...new Set([...tally.warnings, ...Array.from(machine.caveats, ({ text }) => text)]),
    ],
    findings,
    ...(settings.symptom && { symptom: settings.symptom }),
  };
}

function neverApplied(fault: FaultClass, { source: { scenario } }: Lab, { stopped }: Tally): string {
  const isByStrace = scenario.native && (fault === 'enospc' || fault === 'eio');
  if (isByStrace && (scenario.concurrency ?? 1) > 1)
    return `${fault} did not run: strace cannot aim it at operations that overlap.`;
  const call = isByStrace ? 'strace could make fail' : 'it could strike';
  return `${fault} never applied: ${stopped ? 'the search ended first, or ' : ''}the subject made no call that ${call}.`;
}
