import { forked } from '../../faults/crash/crash-view.ts';
import { Disk } from '../../faults/disk/disk.ts';
import type { Boot, BootSettings } from '../../faults/machine.ts';
import type { Oracle } from '../../model/oracle.ts';
import type { Sequence } from '../../model/sequence.ts';
import { afterCrash, afterMark, firstStanding } from '../../model/standing.ts';
import { stateOf } from '../../model/state.ts';
import { BootRecord } from './boot-record.ts';
import { diskOn, timeAfter } from './lab.ts';
import {
  failsWithNoFault,
  isTrouble,
  troubleOf,
  type Observation,
  type StepName,
  type Unreturned,
} from './observation.ts';
import { applyPatch } from './patch.ts';
import { noting, type Chooser } from './plan.ts';
import {
  isWeak,
  oracleAt,
  strikeBefore,
  viewAfter,
  type Crash,
  type Decided,
  type Failure,
  type Stage,
} from './stage.ts';
import type { Trial } from './trial.ts';

/** Why a boot went no further, where no injected fault excuses it. */
type Mishap = { readonly step: StepName; readonly result: Unreturned } | { readonly shown: Observation };

/** Runs the first boot to its end. */
export async function firstBoot(trial: Trial, chooser: Chooser): Promise<Stage> {
  const record = new BootRecord(trial, chooser, diskOn(trial.lab.prepared, 1), true);
  const places = record.upcoming([...trial.workload.ids.keys()]);
  const operations = needsPlanAhead(trial) ? places.map((place) => trial.workload.operations[place]) : undefined;
  const mishap = await live(trial, record, { number: 1, operations }, (boot) => record.apply(boot, places));
  if (mishap && 'step' in mishap) throw failsWithNoFault(mishap.step, mishap.result);
  return stageOf(trial, record, undefined, undefined);
}

/** A native program can be given an I/O error only in a boot whose steps are known before it starts. */
function needsPlanAhead({ lab, settings }: Trial): boolean {
  const { native = false, concurrency = 1 } = lab.source.scenario;
  return native && concurrency === 1 && settings.faults.some(({ fault }) => fault === 'enospc' || fault === 'eio');
}

/**
 * Recovers from a crash, checks what shows, and goes on with the operations that are left. After the last crash, whose
 * state is `decided` as far as a recovery with no fault looks, it only opens, reads and closes.
 */
export async function nextBoot(
  trial: Trial,
  after: Crash,
  chooser: Chooser,
  decided?: Decided,
): Promise<Stage | Failure | 'refused'> {
  const oracle = await oracleAt(trial, after);
  const survivors = [...(decided?.survivors ?? [])];
  const disk = diskAfter(trial, after, noting(chooser.choose, survivors), decided);
  const record = new BootRecord(trial, chooser, disk, !strikeBefore(after), survivors);
  trial.count.recoveries++;

  let isCertain = false;
  const mishap = await live(trial, record, { number: after.stage.number + 1 }, async (boot) => {
    const result = await boot.read();
    if (result.status !== 'returned') return { step: 'read', result };
    const state = stateOf(result.value);
    const matches = oracle.shown(state);
    if (!trial.observe && !(await oracle.accepts(state))) return { shown: state };
    const shown = matches.length > 0 ? matches : oracle.sequences;
    isCertain = shown.length === 1;
    record.mark({ type: 'recovered', shown });
    // What a custom promise accepted may be no sequence's state, and then nothing says what an operation would give.
    if (decided || (matches.length === 0 && !trial.observe)) return undefined;
    // When the state does not tell whether an operation took effect, the next one may rightly be refused.
    return record.apply(boot, record.upcoming(operationsAfter(trial, after, oracle, shown[0]!)), !isCertain);
  });
  const stage = await stageOf(trial, record, after, oracle);
  if (!mishap) return stage;

  const observation = 'shown' in mishap ? mishap.shown : troubleOf(mishap.step, mishap.result);
  if (trial.observe || (isTrouble(observation) && (await isExcused(trial, after, stage, observation.hung))))
    return 'refused';
  const kind = isTrouble(observation) ? 'unrecoverable' : await oracle.kindOf(observation);
  return { kind, crash: after, view: disk, within: stage, observation, oracle, lastBoot: stage.plan };
}

/** In order: what a caller would retry, then all that the recovered state lacks. */
function operationsAfter(trial: Trial, after: Crash, oracle: Oracle, shown: Sequence): number[] {
  const lacking = [...trial.workload.ids.keys()].filter((place) => !shown.has(place));
  return [...new Set([...retriesAfter(trial, after, oracle, shown), ...lacking])];
}

export function retriesAfter(
  { lab }: Trial,
  { stage, cut }: Crash,
  oracle: Oracle,
  shown: Sequence,
): readonly number[] {
  // After an earlier state, the operation in flight may rest on ones that are gone.
  return lab.source.scenario.idempotent && oracle.sequences.includes(shown) ? stage.standings[cut.marks]!.doubtful : [];
}

/** A refusal is right after the device lied, and for an operation that would be refused with no crash too. */
async function isExcused({ expectations }: Trial, after: Crash, stage: Stage, hung: boolean): Promise<boolean> {
  if (isWeak(after)) return !hung;
  const { firm, inFlight, boot } = stage.standings.at(-1)!;
  for (const operation of inFlight) {
    for (const sequence of firm) {
      if (!sequence.has(operation) && !(await expectations.after(expectations.extend(sequence, operation, boot))))
        return true;
    }
  }
  return false;
}

function diskAfter(trial: Trial, after: Crash, choose: Chooser['choose'], decided: Decided | undefined): Disk {
  const { stage, cut } = after;
  const disk =
    cut.crash === 'kill' && !decided
      ? new Disk(forked(stage.disk.base, choose), stage.number + 1, stage.disk.log.upTo(cut.effects))
      : new Disk(decided?.view.fork(choose) ?? viewAfter(trial, after, choose), stage.number + 1);
  disk.startsAfter = timeAfter(stage.disk);
  return disk;
}

/** Opens, works and closes. Once an I/O fault has struck, the subject may fail in any way. */
async function live(
  { lab, sites, patch }: Trial,
  record: BootRecord,
  settings: Pick<BootSettings, 'number' | 'operations'>,
  work: (boot: Boot) => Promise<Mishap | undefined>,
): Promise<Mishap | undefined> {
  const { disk } = record;
  if (patch) applyPatch(disk, patch, lab.shapes);
  const isAfterFault = (): boolean => settings.number > 1 || record.isTroubled;
  const boot = lab.machine.boot({ ...settings, disk, sites, order: record.order, idles: record.idles, isAfterFault });
  try {
    const opened = await boot.open();
    let mishap: Mishap | undefined = opened.status === 'returned' ? await work(boot) : { step: 'open', result: opened };
    if (!mishap || !('step' in mishap) || mishap.result.status === 'threw') {
      const closed = await boot.close();
      if (closed.status !== 'returned') mishap ??= { step: 'close', result: closed };
    }
    if (disk.refusal) throw disk.refusal;
    return mishap && 'step' in mishap && record.isTroubled ? undefined : mishap;
  } finally {
    boot.stop();
  }
}

async function stageOf(
  trial: Trial,
  record: BootRecord,
  after: Crash | undefined,
  oracle: Oracle | undefined,
): Promise<Stage> {
  const { expectations } = trial;
  const { disk, start, marks, strike } = record;
  const standings = [
    after ? afterCrash(after.stage.standings[after.cut.marks]!, oracle!.sequences) : firstStanding(expectations.empty),
  ];
  for (const mark of marks) standings.push(await afterMark(standings.at(-1)!, mark, expectations));
  return {
    number: standings[0]!.boot,
    after,
    disk,
    start,
    marks,
    standings,
    strike,
    plan: record.plan,
    oracles: new Map(),
  };
}
