/** Runs a replay file's history again. If the code has changed, one history proves little, so it searches its operations. */
import { readdirSync, statSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { CannotCheck } from '../base/cannot-check.ts';
import { oneOf } from '../base/input.ts';
import { diagnoseOne } from '../diagnosis/diagnose.ts';
import { crashedDisk } from '../diagnosis/symptoms.ts';
import { readReplay, type Replay } from '../formats/replay.ts';
import type { ReplayReport } from '../formats/report.ts';
import type { Executor } from '../histories/execute/executor.ts';
import { wroteNothing } from '../histories/execute/refusals.ts';
import type { Failure } from '../histories/execute/verdict.ts';
import { withOnly, workloadOf, type Workload } from '../histories/execute/workload.ts';
import { DEFAULT_SECONDS, type Budget } from '../histories/search/budget.ts';
import { Coverage } from '../histories/search/coverage.ts';
import { find, type Found } from '../histories/search/find.ts';
import { shrink } from '../histories/shrink/shrink.ts';
import { checkFaultFree, hasWritten } from '../histories/validate/fault-free.ts';
import { assumeValid, validate } from '../histories/validate/validate.ts';
import { effortFor, timeBudget } from './effort.ts';
import { liveFinding } from './findings.ts';
import { withHarness } from './open-machine.ts';
import type { ReplayOptions } from './option-types.ts';
import { settingsOf, type Settings } from './options.ts';
import { goalOf } from './plan.ts';
import { digestOfCalls, digestOfOperations, moduleOf, recordedAlias } from './replay-record.ts';
import { reportOf } from './build-report.ts';
import { loadSource, type Source } from './source.ts';

const REPLAY_OPTIONS: readonly (keyof ReplayOptions)[] = ['export', 'promise', 'budget', 'timeout', 'signal'];

/** A replay file, with its scenario ready to run its operations under its options. */
export interface OpenReplay {
  readonly path: string;
  readonly recorded: Replay;
  readonly source: Source;
  readonly settings: Settings;
  readonly executor: Executor;
}

export async function replay(file: string | URL, given?: unknown, options: ReplayOptions = {}): Promise<ReplayReport> {
  for (const key of Object.keys(options)) oneOf('option', key, REPLAY_OPTIONS);
  if (options.export !== undefined) refuseIfTaken(options.export);
  return withReplay(file, given, options, async ({ path, recorded, source, settings, executor }) => {
    const { harness, workload } = executor;
    const { deterministic } = harness.machine.traits;
    const budget = timeBudget(harness, settings, settings.budget ?? DEFAULT_SECONDS);
    const coverage = new Coverage();
    const again = await executor.with({ meter: coverage }).failureOf(recorded.boots);
    // Diagnosis may have shown that what looks like a duplicate is partial.
    const hasKind = ({ kind }: Failure): boolean =>
      kind === recorded.finding.kind || (kind === 'duplicated' && recorded.finding.kind === 'partial');
    const fits = again !== undefined && hasKind(again) && (!deterministic || digestOfCalls(again) === recorded.calls);
    if (again) coverage.count(again, true);

    const searched = fits ? undefined : await searchAgain(executor, hasKind, again, budget);
    const failure = searched ? searched.failure : again;
    if (!failure && settings.signal?.aborted)
      throw new CannotCheck('Interrupted, so there is no verdict.', 'Replay it again.');
    const total = Coverage.joining(searched ? [coverage, searched.coverage] : [coverage]);
    total.workloads = 1;
    // What was shrunk need not show a change, and the check that made the file has said if nothing does.
    total.showsChange = true;
    total.operations = workload.ids.length;
    if (!failure) return { ...reportOf(source, harness, settings, total, []), replayed: 'passes' };

    total.stopped = 'findings';
    const shortest = fits ? { executor, failure } : await shrink({ executor, failure }, () => true, budget);
    const diagnosed = await diagnoseOne(shortest, goalOf(settings), effortFor(harness, settings).diagnosis);
    if (options.export !== undefined)
      (await import('../native/runner/write-view.ts')).writeView(crashedDisk(diagnosed.failure), options.export);
    const isSame = fits || (!deterministic && hasKind(failure));
    const report = reportOf(source, harness, settings, total, [liveFinding(diagnosed, path)]);
    return { ...report, replayed: isSame ? 'reproduced' : 'changed' };
  });
}

export async function withReplay<Result>(
  file: string | URL,
  given: unknown,
  { promise: givenPromise, budget, timeout, signal }: ReplayOptions,
  work: (opened: OpenReplay) => Promise<Result>,
): Promise<Result> {
  const path = file instanceof URL ? fileURLToPath(file) : file;
  const recorded = readReplay(path);
  const alias = given === undefined ? undefined : recordedAlias(recorded, path);
  const source = await loadSource(given ?? moduleOf(recorded, path), { timeout, alias }, recorded.home);
  const { promise: named, ...rest } = recorded.options;
  const promise = givenPromise ?? (named === 'custom' ? source.scenario.promise : named);
  if (named === 'custom' && typeof promise !== 'function') {
    throw new CannotCheck(`${path} was made with a function as its promise.`, 'Give the scenario that `promise`.');
  }
  const settings = settingsOf({ timeout: source.scenario.timeout }, { ...rest, promise, budget, timeout, signal });
  return withHarness(source, settings, async (harness) => {
    const { model, contract } = goalOf(settings);
    const executor = await validate(harness, await recordedWorkload(source, recorded, path), { model, contract });
    return work({ path, recorded, source, settings, executor });
  });
}

async function recordedWorkload({ scenario }: Source, { workload, options }: Replay, path: string): Promise<Workload> {
  const { number, ids, values, digest } = workload;
  // Drawn again if they can be, since a formatter may have sorted the keys of the recorded ones.
  const drawn = await workloadOf(scenario, options.seed, number, workload.path).catch((error: unknown) => {
    // With another generator, the path may lead nowhere.
    if (workload.path === undefined && !values) throw error;
  });
  const found = drawn && withOnly(drawn, ids);
  if (found && digestOfOperations(found.operations) === digest) return found;
  if (values) return { number, ids, operations: values };
  throw new CannotCheck(
    `${path} no longer fits the scenario: the operations that it recorded have changed.`,
    'Restore those operations, or run the check again to get a new replay file.',
  );
}

/** Looks for a failure of the recorded kind. Failing that, `known` will do, or else any other. */
async function searchAgain(
  executor: Executor,
  hasKind: (failure: Failure) => boolean,
  known: Failure | undefined,
  budget: Budget,
): Promise<Pick<Found, 'failure' | 'coverage'>> {
  const { machine } = executor.harness;
  const alone = executor.with({ processes: 1 });
  const trace = await alone.firstBoot();
  await checkFaultFree(alone, trace);
  const found = await find(executor, hasKind, Infinity, budget);
  const hasWrites = found.coverage.wrote || hasWritten(machine, trace) || (await writesUnshrunk(executor));
  if (!hasWrites) throw wroteNothing(machine.traits);
  const failure = found.failure ?? known;
  if (failure || !found.sawOthers) return { failure, coverage: found.coverage };
  return find(executor, () => true, Infinity, budget.restarted());
}

/** A bug in `open` shrinks to no operations, and once it is fixed nothing may be left to write. */
async function writesUnshrunk({ harness, workload, model, conditions }: Executor): Promise<boolean> {
  const whole = await workloadOf(harness.scenario, model.seed, workload.number);
  return hasWritten(harness.machine, await assumeValid(harness, whole, conditions).firstBoot());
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
