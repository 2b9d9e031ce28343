/** Turns what a search covered into the fields of a report. A check, a replay and a merge all come through here. */
import { Caveats } from '../base/caveats.ts';
import { IO_ERRORS, type FaultClass } from '../faults/fault-classes.ts';
import type { Finding, Report } from '../formats/report.ts';
import type { Harness } from '../histories/execute/harness.ts';
import type { Coverage } from '../histories/search/coverage.ts';
import type { Settings } from './options.ts';
import { goalOf } from './plan.ts';
import type { Source } from './source.ts';

/** What a report says about its search, apart from what that covered. It is plain data, which a shard hands on. */
export interface Heading extends Pick<
  Report,
  'scenario' | 'fs' | 'depth' | 'promise' | 'seed' | 'freshModules' | 'symptom'
> {
  readonly classes: readonly FaultClass[];
  readonly unknownFields: readonly string[];
  /** Who gives the subject its I/O errors. `nobody` if its operations overlap under strace. */
  readonly injector: 'simulator' | 'strace' | 'nobody';
}

export function headingOf(source: Source, { machine, scenario }: Harness, settings: Settings): Heading {
  const { model, contract } = goalOf(settings);
  const { inProcess, freshModules } = machine.traits;
  const overlaps = (scenario.concurrency ?? 1) > 1;
  return {
    scenario: source.name,
    fs: model.profile.name,
    depth: model.depth,
    promise: contract.name,
    seed: model.seed,
    freshModules,
    symptom: settings.symptom,
    classes: model.classes,
    unknownFields: source.unknownFields,
    injector: inProcess ? 'simulator' : overlaps ? 'nobody' : 'strace',
  };
}

export function reportOf<F extends Finding>(
  source: Source,
  harness: Harness,
  settings: Settings,
  coverage: Coverage,
  findings: readonly F[],
): Report<F> {
  coverage.caveats.addAll(harness.machine.caveats);
  return reportFrom(headingOf(source, harness, settings), coverage, findings, settings.shard !== undefined);
}

/** A shard says nothing of faults that it did not apply, since another shard may have. */
export function reportFrom<F extends Finding>(
  heading: Heading,
  coverage: Coverage,
  findings: readonly F[],
  isShard = false,
): Report<F> {
  const { scenario, classes, fs, depth, promise, seed, freshModules, symptom } = heading;
  const caveats = new Caveats();
  for (const field of heading.unknownFields)
    caveats.add('unknown-field', `The scenario's field "${field}" means nothing to powercut.`);
  for (const fault of isShard ? [] : classes)
    if (!coverage.injected[fault]) caveats.add('fault-unused', neverApplied(fault, heading, coverage));
  caveats.addAll(coverage.caveats);

  const reason = coverage.stopped ?? (classes.includes('corrupt') ? 'corrupt' : undefined);
  const { deviations = -1 } = coverage;
  return {
    scenario,
    verdict: findings.length > 0 ? 'fail' : 'pass',
    exhaustive: reason === undefined,
    bound: reason ? { reason, departures: deviations < 0 ? null : deviations } : null,
    states: coverage.states,
    recoveries: coverage.recoveries,
    failingStates: coverage.failing,
    ...(coverage.interleavings && { interleavings: coverage.interleavings }),
    workloads: coverage.workloads,
    operations: coverage.operations,
    injected: Object.fromEntries(classes.map((fault) => [fault, coverage.injected[fault] ?? 0])),
    fs,
    depth,
    promise,
    seed,
    freshModules,
    warnings: caveats.warnings,
    findings,
    ...(symptom && { symptom }),
  };
}

function neverApplied(fault: FaultClass, { injector }: Heading, { stopped }: Coverage): string {
  const by = IO_ERRORS.includes(fault) ? injector : 'simulator';
  if (by === 'nobody') return `${fault} did not run: strace cannot aim it at operations that overlap.`;
  const call = by === 'strace' ? 'strace could make fail' : 'it could strike';
  return `${fault} never applied: ${stopped ? 'the search ended first, or ' : ''}the subject made no call that ${call}.`;
}
