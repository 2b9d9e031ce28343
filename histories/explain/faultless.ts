// Bugs that show after every fault, although none of them is to blame.
import { randomStream } from '../../base/random.ts';
import { firstBoot } from '../run/boot.ts';
import { cleanEnd } from '../run/cuts.ts';
import { lastRecovery } from '../run/last-recovery.ts';
import { NO_FAULT, type Chooser } from '../run/plan.ts';
import { withSettings, type Trial } from '../run/trial.ts';
import { Explorer } from '../search/explorer.ts';

const MOST_ORDERS = 100;

/** Whether the operations go wrong with no fault when they overlap, and right when they take turns. */
export async function isRace(trial: Trial): Promise<boolean> {
  const { lab, workload, settings } = trial;
  if (!lab.strict || (lab.source.scenario.concurrency ?? 1) === 1 || workload.ids.length < 2) return false;
  if (await failsAnyRestart(trial)) return false;
  const orders = new Explorer(() => randomStream(settings.seed, 'race'));
  for (; !orders.isDone && orders.visits < MOST_ORDERS; orders.finish())
    if (await endsWrong(trial, orders.walk)) return true;
  return false;
}

/** Whether a clean close and a reopen are enough, after operations that take turns. */
export function failsAnyRestart(trial: Trial): Promise<boolean> {
  const { lab } = trial;
  const source = { ...lab.source, scenario: { ...lab.source.scenario, concurrency: 1 } };
  return endsWrong({ ...trial, lab: { ...lab, source } }, NO_FAULT);
}

async function endsWrong(given: Trial, chooser: Chooser): Promise<boolean> {
  const trial = { ...withSettings(given, { faults: [] }), sites: false };
  const stage = await firstBoot(trial, chooser);
  return typeof (await lastRecovery(trial, { stage, cut: cleanEnd(stage) }, NO_FAULT)) !== 'string';
}
