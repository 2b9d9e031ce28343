import { andThen, type Awaitable } from '../../faults/machine.ts';
import { firstBoot, nextBoot } from './boot.ts';
import { cutsOf } from './cuts.ts';
import { lastRecovery, writingRecovery, type Verdict } from './last-recovery.ts';
import type { Chooser } from './plan.ts';
import { strikeBefore, type Crash, type Cut, type Stage } from './stage.ts';
import type { Trial } from './trial.ts';

export interface History {
  readonly verdict: Verdict;
  /** Its last crash, unless it is void. */
  readonly crash?: Crash;
}

/** Told of each boot that has run to its end, so that a search can start other histories from it. */
export type OnStage = (stage: Stage, cuts: readonly Cut[]) => void;

/** Runs one history from the start. */
export async function wholeHistory(trial: Trial, chooser: Chooser): Promise<History> {
  const stage = await firstBoot(trial, chooser);
  return historyFrom(trial, stage, cutsOf(trial, stage), chooser);
}

/** Picks how a boot ends, and runs the rest of the history. */
export function historyFrom(
  trial: Trial,
  stage: Stage,
  cuts: readonly Cut[],
  chooser: Chooser,
  onStage?: OnStage,
): Awaitable<History> {
  const cut = cuts.length > 0 ? chooser.ending(cuts) : undefined;
  if (!cut) return { verdict: 'void' };
  const crash = { stage, cut };
  return historyAfter(trial, crash, mayContinue(trial, crash) && chooser.continues(), chooser, onStage);
}

export function historyAfter(
  trial: Trial,
  crash: Crash,
  continues: boolean,
  chooser: Chooser,
  onStage?: OnStage,
): Awaitable<History> {
  if (continues) return historyGoingOn(trial, crash, chooser, onStage);
  return andThen(lastRecovery(trial, crash, chooser), (verdict) => ({ verdict, crash }));
}

async function historyGoingOn(trial: Trial, crash: Crash, chooser: Chooser, onStage?: OnStage): Promise<History> {
  const isLastCrash = crash.stage.number === trial.settings.depth;
  const writing = isLastCrash ? await writingRecovery(trial, crash, chooser) : undefined;
  if (isLastCrash && !writing) return { verdict: 'void' };
  const next = await nextBoot(trial, crash, chooser, writing);
  if (next === 'refused') return { verdict: 'passed', crash };
  if ('kind' in next) return { verdict: next, crash };
  const cuts = cutsOf(trial, next);
  onStage?.(next, cuts);
  return historyFrom(trial, next, cuts, chooser, onStage);
}

/** After the last crash only an I/O fault is left, which may strike a recovery that writes. */
export function mayContinue({ lab, settings }: Trial, crash: Crash): boolean {
  const { stage, cut } = crash;
  if (cut.crash !== 'power' && cut.crash !== 'kill') return false;
  if (stage.number < settings.depth) return true;
  return (
    lab.strict && !strikeBefore(crash) && settings.faults.some(({ fault }) => fault === 'enospc' || fault === 'eio')
  );
}
