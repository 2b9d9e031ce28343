import { digestOf } from '../base/digest.ts';
import { isCrash, type FaultClass } from '../faults/fault-classes.ts';
import type { Finding, Pattern } from '../formats/report.ts';
import { faultsOf, injectedBefore } from '../histories/execute/trace.ts';
import type { FailingHistory } from '../histories/shrink/shrink.ts';
import { isStepFailure } from '../model/observation.ts';
import type { FindingKind } from '../model/scenario.ts';
import { NO_FAULT_NEEDED, type Cause } from './cause.ts';
import type { Marks } from './real-profiles.ts';
import { differenceOf, show } from './show.ts';
import { crashedDisk, symptomsOf } from './symptoms.ts';
import { entriesOf, timelineOf } from './timeline.ts';

export const MOST_EXPECTED = 6;

const ONLY_AT_PAGES =
  'The real filesystems stop a write only at a 4 KiB boundary: check with larger data to see it there.';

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

export function findingOf(history: FailingHistory, cause: Cause, marks: Marks): Omit<Finding, 'replay'> {
  const { failure } = history;
  const { kind, observation, oracle } = failure;
  const faults = faultsOf(failure.crash, failure.within);
  const fault = faults.find((it) => !isCrash(it)) ?? (faults.includes('power') ? 'power' : 'kill');
  const expected = oracle.states.slice(-MOST_EXPECTED);
  const latest = expected.at(-1);
  const threw = isStepFailure(observation);
  const isSmallShortWrite =
    injectedBefore(failure.crash)?.written !== undefined && !Object.values(marks.profiles).includes(true);
  let what = WHAT[kind];
  if (threw && (observation.step === 'apply' || observation.step === 'close')) what = 'the next write fails';
  else if (threw && observation.hung) what = 'recovery hangs';
  const afterFaults = `after ${faults.map((it) => AFTER[it]).join(' and ')}`;
  const when = cause.when ?? (NO_FAULT_NEEDED as Partial<Record<Pattern, string>>)[cause.pattern] ?? afterFaults;
  return {
    id: digestOf(cause.key).slice(0, 10),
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
    fix: cause.fix + (isSmallShortWrite ? ` ${ONLY_AT_PAGES}` : ''),
    flushes: cause.flushes,
  };
}
