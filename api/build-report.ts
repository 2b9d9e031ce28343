/** Turns what a search covered into the fields of a report. A check, a replay and a merge all come through here. */
import { CannotCheck } from '../base/cannot-check.ts';
import { Caveats } from '../base/caveats.ts';
import { IO_ERRORS, type FaultClass } from '../faults/fault-classes.ts';
import type { Finding, Report } from '../formats/report.ts';
import type { Harness } from '../histories/execute/harness.ts';
import type { Coverage } from '../histories/search/coverage.ts';
import type { Settings } from './options.ts';
import { goalOf } from './plan.ts';
import type { Source } from './source.ts';

const CONSTANT_STATE = 'No operation changes what `read` gives, so a lost operation cannot show.';

/** What a report says about its search, apart from what that covered. It is plain data, which a shard hands on. */
export interface Heading extends Pick<
  Report,
  'scenario' | 'fs' | 'depth' | 'promise' | 'seed' | 'freshModules' | 'symptom' | 'strict'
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
    strict: settings.strict || undefined,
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
  const { scenario, classes, fs, depth, promise, seed, freshModules, symptom, strict } = heading;
  const caveats = new Caveats();
  for (const field of heading.unknownFields)
    caveats.add('unknown-field', `The scenario's field "${field}" means nothing to powercut.`);
  if (!isShard) caveats.addAll(caveatsOfWhole(heading, coverage));
  caveats.addAll(coverage.caveats);
  const unexplored = caveats.unexplored.map(({ code, text, site = null }) => ({ code, text, site }));

  const sampled = classes.includes('corrupt') ? 'corrupt' : undefined;
  const reason = coverage.stopped ?? sampled ?? (unexplored.length > 0 ? 'unexplored' : undefined);
  const { deviations = -1, cuts, secondCrashes } = coverage;
  // They count among the others only where the verdict rests on them.
  const decisive = secondCrashes?.failing ? secondCrashes : { states: 0, recoveries: 0, failing: 0 };
  return {
    scenario,
    verdict: findings.length > 0 ? 'fail' : 'pass',
    exhaustive: reason === undefined,
    bound: reason ? { reason, departures: deviations < 0 ? null : deviations } : null,
    states: coverage.states + decisive.states,
    recoveries: coverage.recoveries + decisive.recoveries,
    failingStates: coverage.failing + decisive.failing,
    ...(coverage.stopped && cuts.total > 0 && { cuts }),
    ...(secondCrashes && { triedSecondCrashes: true }),
    ...(coverage.interleavings && { interleavings: coverage.interleavings }),
    workloads: coverage.workloads,
    operations: coverage.operations,
    injected: Object.fromEntries(
      classesThatCount(heading, coverage).map((fault) => [fault, coverage.injected[fault] ?? 0]),
    ),
    fs,
    depth,
    promise,
    seed,
    freshModules,
    warnings: caveats.warnings,
    unexplored,
    findings,
    ...(symptom && { symptom }),
    ...(strict && { strict }),
  };
}

/** A pass in which nothing went wrong says nothing. A shard cannot tell, and an interrupt has no verdict anyway. */
export function refuseIfNoFaultApplied(heading: Heading, coverage: Coverage): void {
  if (coverage.stopped === 'interrupt' || heading.classes.some((fault) => coverage.injected[fault])) return;
  throw new CannotCheck(
    `No fault applied, so nothing was checked. ${heading.classes.map((it) => neverApplied(it, heading, coverage)).join(' ')}`,
    'Check the aims in `faults`, or ask for a class that can strike what the subject does.',
  );
}

/** `term` is in the default set, though most subjects have no handler. */
function classesThatCount({ classes }: Heading, { injected }: Coverage): FaultClass[] {
  return classes.filter((fault) => fault !== 'term' || injected.term);
}

/** What only all shards together can tell. */
function caveatsOfWhole(heading: Heading, coverage: Coverage): Caveats {
  const caveats = new Caveats();
  for (const fault of classesThatCount(heading, coverage).filter((it) => !coverage.injected[it])) {
    caveats.add('fault-unused', neverApplied(fault, heading, coverage));
    if (mayBeUnreached(fault, coverage) && coverage.stopped !== 'findings')
      caveats.add('fault-not-reached', `The search ended before it had tried ${fault}.`);
    if (injectorOf(fault, heading) === 'nobody') caveats.add('fault-not-reached', `${fault} was not tried.`);
  }
  if (!coverage.showsChange) caveats.add('constant-state', CONSTANT_STATE);
  return caveats;
}

function neverApplied(fault: FaultClass, heading: Heading, coverage: Coverage): string {
  if (fault === 'term') return 'term never applied: the subject has no handler for SIGTERM or SIGINT.';
  const injector = injectorOf(fault, heading);
  if (injector === 'nobody') return `${fault} did not run: strace cannot aim it at operations that overlap.`;
  const call = injector === 'strace' ? 'strace could make fail' : 'it could strike';
  const orEnded = mayBeUnreached(fault, coverage) ? 'the search ended first, or ' : '';
  return `${fault} never applied: ${orEnded}the subject made no call that ${call}.`;
}

function injectorOf(fault: FaultClass, { injector }: Heading): Heading['injector'] {
  return IO_ERRORS.includes(fault) ? injector : 'simulator';
}

function mayBeUnreached(fault: FaultClass, { stopped, inapplicable }: Coverage): boolean {
  return stopped !== undefined && !inapplicable.includes(fault);
}
