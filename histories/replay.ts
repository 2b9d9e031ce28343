import { readdirSync, statSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { CannotCheck } from '../base/cannot-check.ts';
import { liveFinding, reportOf } from './check.ts';
import { causeFor, withSites, type Explained } from './explain/explain.ts';
import { findingOf, profilesOf } from './explain/finding.ts';
import { runPlan, shrink, type Case } from './explain/shrink.ts';
import { crashedDisk } from './explain/symptoms.ts';
import type { Options } from './input/options.ts';
import { settingsOf } from './input/settings.ts';
import { loadSource } from './input/source.ts';
import { oneOf } from './input/validate.ts';
import { withOnly, workloadOf, type Workload } from './input/workload.ts';
import { digestOfCalls, digestOfOperations, moduleOf, readReplay, type Replay } from './replay-file.ts';
import type { LiveFinding, Report } from './report.ts';
import { checkBaseline, hasWritten, wroteNothing } from './run/baseline.ts';
import { checkModel } from './run/check-model.ts';
import { firstBoot } from './run/boot.ts';
import { withLab, type Lab } from './run/lab.ts';
import { NO_FAULT } from './run/plan.ts';
import { faultsOf } from './run/stage.ts';
import { trialOf, type Trial } from './run/trial.ts';
import { find, type Deadline } from './search/find.ts';
import { paceOf } from './search/pace.ts';
import { DEFAULT_BUDGET } from './search/search.ts';
import { emptyTally } from './search/tally.ts';

export interface ReplayOptions extends Pick<Options, 'promise' | 'budget' | 'timeout' | 'signal'> {
  /** A real folder, new or empty, that gets the disk as the crash left it. */
  readonly export?: string | undefined;
}

const OPTIONS: readonly (keyof ReplayOptions)[] = ['export', 'promise', 'budget', 'timeout', 'signal'];

export interface ReplayReport extends Report<LiveFinding> {
  /**
   * `reproduced`: the recorded history fails again. `changed`: it no longer fits the code, but its operations still
   * fail under its faults. `passes`: they no longer do.
   */
  readonly replayed: 'reproduced' | 'changed' | 'passes';
}

/** Opens a replay file, and hands its operations and options to `work`. */
export async function withReplay<Result>(
  file: string | URL,
  given: unknown,
  options: ReplayOptions,
  work: (trial: Trial, recorded: Replay, path: string) => Promise<Result>,
): Promise<Result> {
  const path = file instanceof URL ? fileURLToPath(file) : file;
  const recorded = readReplay(path);
  const source = await loadSource(given ?? moduleOf(recorded, path), options.timeout);
  const { promise: named, ...rest } = recorded.options;
  const promise = options.promise ?? (named === 'custom' ? source.scenario.promise : named);
  if (named === 'custom' && typeof promise !== 'function') {
    throw new CannotCheck(`${path} was made with a function as its promise.`, 'Give the scenario that `promise`.');
  }
  const settings = { ...settingsOf({}, { ...rest, promise, budget: options.budget }), out: false as const };
  return withLab(
    source,
    settings.seed,
    async (lab) => {
      const trial = trialOf(lab, await recordedWorkload(lab, recorded, path), settings);
      await checkModel(trial);
      return work(trial, recorded, path);
    },
    options.timeout,
  );
}

async function recordedWorkload({ source }: Lab, { workload, options }: Replay, path: string): Promise<Workload> {
  const { number, ids, values, digest } = workload;
  if (values) return { number, ids, operations: values };
  const found = withOnly(await workloadOf(source.scenario, options.seed, number), ids);
  if (digestOfOperations(found.operations) === digest) return found;
  throw new CannotCheck(
    `${path} no longer fits the scenario: the operations that it recorded have changed.`,
    'Restore those operations, or run the check again to get a new replay file.',
  );
}

export async function replay(file: string | URL, given?: unknown, options: ReplayOptions = {}): Promise<ReplayReport> {
  for (const key of Object.keys(options)) oneOf('option', key, OPTIONS);
  if (options.export !== undefined) refuseIfTaken(options.export);
  return withReplay(file, given, options, async (trial, recorded, path) => {
    const { lab, settings, workload } = trial;
    const deadline = {
      pace: paceOf(lab, settings),
      seconds: settings.budget ?? DEFAULT_BUDGET,
      signal: options.signal,
    };
    const tally = { ...emptyTally(), workloads: 1, operations: workload.ids.length, states: 1 };
    let failure = await runPlan(trial, recorded.boots);
    const fits = failure?.kind === recorded.finding.kind && (!lab.strict || digestOfCalls(failure) === recorded.calls);
    if (!fits) {
      // A fix moves the calls, so the one history passing would prove little.
      const stage = await firstBoot(trial, NO_FAULT);
      if (!hasWritten(lab, stage) && !(await writesUnshrunk(trial))) throw wroteNothing();
      await checkBaseline(trial, stage);
      const found = await find(trial, ({ kind }) => kind === recorded.finding.kind, Infinity, deadline);
      failure =
        found.failure ??
        failure ??
        (found.sawOthers
          ? (await find(trial, () => true, Infinity, { ...deadline, pace: paceOf(lab, settings) })).failure
          : undefined);
      if (!failure && options.signal?.aborted)
        throw new CannotCheck('Interrupted, so there is no verdict.', 'Replay it again.');
      tally.states = found.states;
      tally.stopped = found.isComplete ? undefined : failure ? 'findings' : 'budget';
    }
    tally.recoveries = trial.count.recoveries;
    const classes = failure ? faultsOf(failure.crash, failure.within) : settings.faults.map(({ fault }) => fault);
    for (const fault of classes) tally.injected[fault] = failure ? 1 : tally.states;
    if (!failure) return { ...reportOf(lab, settings, tally, []), replayed: 'passes' };

    const isSame = fits || (!lab.strict && failure.kind === recorded.finding.kind);
    const explained = await explainOne(
      fits ? { trial, failure } : await shrink({ trial, failure }, deadline),
      deadline,
    );
    if (options.export !== undefined) {
      (await import('../native/runner/write-view.ts')).writeView(crashedDisk(explained.failure), options.export);
    }
    const report = reportOf(lab, settings, { ...tally, failing: 1, stopped: 'findings' }, [
      liveFinding(explained, path),
    ]);
    return { ...report, replayed: isSame ? 'reproduced' : 'changed' };
  });
}

/** A bug in `open` shrinks to no operations, and once it is fixed nothing may be left to write. */
async function writesUnshrunk({ lab, workload, settings }: Trial): Promise<boolean> {
  const whole = await workloadOf(lab.source.scenario, settings.seed, workload.number);
  return hasWritten(lab, await firstBoot(trialOf(lab, whole, settings), NO_FAULT));
}

async function explainOne(found: Case, { signal }: Deadline): Promise<Explained> {
  const deadline = { pace: paceOf(found.trial.lab, found.trial.settings), seconds: DEFAULT_BUDGET / 2, signal };
  const shown = await withSites(found);
  const cause = await causeFor(shown, shown.trial, [], deadline);
  return { ...shown, finding: findingOf(shown, cause, await profilesOf(shown, deadline)) };
}

function refuseIfTaken(folder: string): void {
  const found = statSync(folder, { throwIfNoEntry: false });
  if (found && (!found.isDirectory() || readdirSync(folder).length > 0)) {
    throw new CannotCheck(
      `${folder} is not an empty folder, and nothing in it will be overwritten.`,
      'Export to a new or empty folder.',
    );
  }
}
