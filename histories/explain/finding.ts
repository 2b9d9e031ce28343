import type { FaultClass } from '../../faults/fault-classes.ts';
import { PROFILES, REAL_PROFILES } from '../../faults/profiles.ts';
import type { FindingKind } from '../../model/scenario.ts';
import type { CallStep, Finding, Flush, Pattern } from '../report.ts';
import { digestOf } from '../run/baseline.ts';
import { isTrouble } from '../run/observation.ts';
import { faultsOf, isWeak, strikeBefore, type Failure } from '../run/stage.ts';
import { withSettings } from '../run/trial.ts';
import { find, isPast, type Deadline } from '../search/find.ts';
import { causesOf, cluesOf, isNeeded, lossesOf } from './clues.ts';
import type { Proof } from './flushes.ts';
import { diagnose, REMEDIES } from './patterns.ts';
import { differenceOf, show } from './show.ts';
import { narrowed, type Case } from './shrink.ts';
import { entriesOf, stepOf, storyOf } from './story.ts';
import { crashedDisk, showsSymptom, symptomsOf } from './symptoms.ts';

const STATES_PER_PROFILE = 1000;
export const MOST_EXPECTED = 6;

const ONLY_AT_PAGES =
  'The real filesystems stop a write only at a 4 KiB boundary: check with larger data to see it there.';

const NO_DIAGNOSIS = { pattern: 'missing flush', effect: undefined } as const;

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
};

const NO_FAULT_NEEDED = { race: 'when operations overlap', 'not restored': 'after any restart' } as const;

/** What is wrong and what to do. `key` names the cause by kind and files, and `place` by the lines to change. */
export interface Cause extends Pick<Finding, 'pattern' | 'fix' | 'flushes'> {
  readonly key: string;
  readonly place: string | undefined;
}

export function faultlessCause({ failure }: Case, pattern: keyof typeof NO_FAULT_NEEDED): Cause {
  const fix = `no flush helps: ${pattern}, which needs no fault. ${REMEDIES[pattern]}`;
  return { pattern, fix, flushes: [], key: `${failure.kind} ${pattern}`, place: undefined };
}

export async function causeOf(shrunk: Case, proof: Proof | undefined, wasTried: boolean): Promise<Cause> {
  const { trial, failure } = shrunk;
  const { kind } = failure;
  const isSound = proof && !isWeak(failure.crash) && !(await movesDamage(shrunk, proof));
  const { pattern, effect } = isSound ? NO_DIAGNOSIS : await diagnose(shrunk);
  const isUnproven =
    !wasTried &&
    lossesOf(failure).length > 0 &&
    (kind === 'lost' || pattern === 'several steps' || pattern === 'missing flush');
  if (isSound || isUnproven) {
    const flushes = proof?.flushes ?? [];
    const key = `${kind} ${cluesOf(trial, failure).filter(isNeeded).join()}`;
    const sites = flushes.map(({ after, target }) => (after.site ? `${target} ${after.call} ${after.site}` : ''));
    const place = sites.length > 0 && sites.every(Boolean) ? sites.sort().join() : undefined;
    const fix = isSound
      ? `${flushes.map(tellFlush).join(', and ')}. ${tellProof(proof)}`
      : 'flush what was lost before acknowledging. There was no time to prove where.';
    const isAtOpen = flushes.some(({ atOpen }) => atOpen);
    return { pattern: isAtOpen ? 'unflushed state trusted' : 'missing flush', fix, flushes, key, place };
  }
  const at = effect ? `, at the ${tellCall(stepOf(effect))}` : '';
  let flushes = pattern === 'missing flush' || pattern === 'unflushed state trusted' ? 'was proven' : 'helps';
  if (!wasTried && lossesOf(failure).length > 0) flushes = 'was tried';
  const fix = `no flush ${flushes}: ${pattern}${at}. ${REMEDIES[pattern]}`;
  // One handler usually swallows the errors of several calls, and the other patterns show at several calls on one file.
  const subject =
    pattern === 'error ignored' ? String(effect?.type === 'flush') : trial.lab.shapes.of(effect?.path ?? '');
  const place = effect?.site && `${pattern} ${effect.site}`;
  return { pattern, fix, flushes: [], key: `${kind} ${pattern} ${subject}`, place };
}

/** Inside an update that destroys the old version first, a flush only trades one kind of damage for another. */
async function movesDamage(shrunk: Case, { sawOthers }: Proof): Promise<boolean> {
  const { stage, cut } = shrunk.failure.crash;
  if (!sawOthers || stage.standings[cut.marks]!.inFlight.length === 0 || shrunk.failure.kind === 'lost') return false;
  const { pattern } = await diagnose(shrunk);
  return pattern === 'overwrite in place' || pattern === 'unlink before rename';
}

function tellCall({ call, path, to, site }: CallStep): string {
  return `${call} ${to ? `to ${to}` : `of ${path}`}${site ? ` (${site})` : ''}`;
}

function tellFlush({ target, path, after, atOpen }: Flush): string {
  if (atOpen)
    return `fsync the ${target}${path === '.' ? '' : ` ${path}`} when opening, since a kill can follow the ${tellCall(after)}`;
  return `fsync the ${target}${target === 'directory' && path !== '.' ? ` ${path}` : ''} after the ${tellCall(after)}`;
}

function tellProof({ flushes, recoveries, isComplete, sawOthers }: Proof): string {
  const [them, count] = [
    flushes.length === 1 ? 'it' : 'them',
    `${isComplete ? 'all' : 'the first'} ${recoveries} recoveries`,
  ];
  return sawOthers
    ? `With ${them}, this finding is gone from ${count}; others remain.`
    : `With ${them}, ${count} pass.`;
}

/** Which real filesystems can do this, by a short search of the shrunk workload on each. */
export async function profilesOf(shrunk: Case, deadline: Deadline): Promise<Finding['profiles']> {
  const { trial, failure } = shrunk;
  const clues = causesOf(trial, failure);
  const isSame = (other: Failure): boolean =>
    other.kind === failure.kind &&
    (clues.length === 0 || causesOf(trial, other).some((clue) => clues.includes(clue))) &&
    showsSymptom(other, trial.settings.symptom);
  const profiles: Record<string, boolean | null> = {};
  for (const name of REAL_PROFILES) {
    // With nothing lost and no I/O fault, the filesystem plays no part.
    if (clues.length === 0 || trial.settings.profile === PROFILES[name]) profiles[name] = true;
    else if (isPast(deadline)) profiles[name] = null;
    else {
      const onProfile = { ...withSettings(narrowed(shrunk), { profile: PROFILES[name] }), sites: false };
      const found = await find(onProfile, isSame, STATES_PER_PROFILE, deadline);
      profiles[name] = found.failure ? true : found.isComplete ? false : null;
    }
  }
  return profiles;
}

export function findingOf(shrunk: Case, cause: Cause, profiles: Finding['profiles']): Omit<Finding, 'replay'> {
  const { failure } = shrunk;
  const { kind, observation, oracle } = failure;
  const faults = faultsOf(failure.crash, failure.within);
  const isCrash = (fault: FaultClass): boolean => fault === 'power' || fault === 'kill';
  const fault = faults.find((it) => !isCrash(it)) ?? (faults.includes('power') ? 'power' : 'kill');
  const expected = oracle.states.slice(-MOST_EXPECTED);
  const threw = isTrouble(observation);
  const isSmallShortWrite =
    strikeBefore(failure.crash)?.written !== undefined && !Object.values(profiles).includes(true);
  let what = WHAT[kind];
  if (threw && (observation.step === 'apply' || observation.step === 'close')) what = 'the next write fails';
  else if (threw && observation.hung) what = 'recovery hangs';
  const afterFaults = `after ${faults.map((it) => AFTER[it]).join(' and ')}`;
  const when = (NO_FAULT_NEEDED as Partial<Record<Pattern, string>>)[cause.pattern] ?? afterFaults;
  return {
    id: digestOf(cause.key).slice(0, 10),
    kind,
    fault,
    faults,
    summary: `${what} ${when}`,
    history: storyOf(shrunk),
    expected: expected.map(({ value }) => show(value)),
    actual: threw ? observation.text : show(observation.value),
    threw,
    difference: threw || expected.length === 0 ? null : differenceOf(expected.at(-1)!.value, observation.value),
    symptoms: symptomsOf(failure),
    disk: entriesOf(crashedDisk(failure)),
    profiles,
    pattern: cause.pattern,
    fix: cause.fix + (isSmallShortWrite ? ` ${ONLY_AT_PAGES}` : ''),
    flushes: cause.flushes,
  };
}
