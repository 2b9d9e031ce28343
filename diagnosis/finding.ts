import { isCrash, type FaultClass } from '../faults/fault-classes.ts';
import type { Finding } from '../formats/report.ts';
import { faultsOf } from '../histories/execute/trace.ts';
import type { FailingHistory } from '../histories/shrink/shrink.ts';
import { isStepFailure } from '../model/observation.ts';
import type { FindingKind } from '../model/scenario.ts';
import type { Cause } from './cause.ts';
import { isStuckAlone } from './faultless.ts';
import { isMixOf } from './mixed-states.ts';
import type { Names } from './one-per-cause.ts';
import type { Marks } from './real-profiles.ts';
import { differenceOf, show } from './show.ts';
import { crashedDisk, symptomsOf } from './symptoms.ts';
import { entriesOf, timelineOf } from './timeline.ts';

export const MOST_EXPECTED = 6;

const WHAT: Readonly<Record<FindingKind, string>> = {
  lost: 'an acknowledged write is lost',
  partial: 'a partial state shows',
  duplicated: 'an operation counts twice',
  unrecoverable: 'the data cannot be read',
};

const AFTER: Readonly<Record<FaultClass, string>> = {
  power: 'a power cut',
  kill: 'a kill',
  enospc: 'a full disk',
  eio: 'an I/O error',
  'lost-flush': 'a dropped flush',
  corrupt: 'a changed byte',
  term: 'a signal',
  none: 'a restart, with no fault',
};

/** Half of an operation can leave the very state that repeating an earlier one would. */
export function kindOf({ failure: { kind, observation, oracle } }: FailingHistory, { pattern }: Cause): FindingKind {
  if (kind !== 'duplicated' || pattern === 'applied twice' || isStepFailure(observation)) return kind;
  const right = oracle.states.map(({ value }) => value);
  return isMixOf(observation.value, right) ? 'partial' : kind;
}

export function findingOf(history: FailingHistory, cause: Cause, names: Names, marks: Marks): Omit<Finding, 'replay'> {
  const { failure } = history;
  const { observation, oracle } = failure;
  const kind = kindOf(history, cause);
  const faults = faultsOf(failure.crash, failure.within);
  const fault = faults.find((it) => !isCrash(it)) ?? (faults.includes('power') ? 'power' : 'kill');
  const expected = oracle.states.slice(-MOST_EXPECTED);
  const latest = expected.at(-1);
  const threw = isStepFailure(observation);
  let what = WHAT[kind];
  if (threw && (observation.step === 'apply' || observation.step === 'close')) what = 'the next write fails';
  else if (threw && observation.hung) what = 'recovery hangs';
  const afterFaults = `after ${faults.map((it) => AFTER[it]).join(' and ')}`;
  const isStuck = isStuckAlone(failure);
  if (threw && isStuck) what = observation.hung ? 'the process hangs' : 'the process fails';
  const when = cause.when ?? (isStuck ? 'in some order of its calls, with no fault' : afterFaults);
  return {
    ...names,
    kind,
    fault,
    faults,
    summary: `${what} ${when}`,
    history: timelineOf(history),
    expected: expected.map(({ value }) => show(value)),
    actual: threw ? observation.text : show(observation.value),
    threw,
    difference: threw || !latest ? null : differenceOf(latest.value, observation.value),
    symptoms: symptomsOf(failure),
    disk: entriesOf(crashedDisk(failure)),
    ...marks,
    pattern: cause.pattern,
    explanation: cause.explanation,
    stack: cause.stack,
    fix: cause.fix,
    recipe: cause.recipe,
    flushes: cause.flushes,
  };
}
