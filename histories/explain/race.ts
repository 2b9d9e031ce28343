import { randomStream } from '../../faults/random.ts';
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
  const { scenario } = lab.source;
  if (!lab.strict || (scenario.concurrency ?? 1) === 1 || workload.ids.length < 2) return false;
  const calm = { ...withSettings(trial, { faults: [] }), sites: false };
  const inTurns = { ...calm, lab: { ...lab, source: { ...lab.source, scenario: { ...scenario, concurrency: 1 } } } };
  if (await endsWrong(inTurns, NO_FAULT)) return false;
  const orders = new Explorer(() => randomStream(settings.seed, 'race'));
  for (; !orders.isDone && orders.visits < MOST_ORDERS; orders.finish())
    if (await endsWrong(calm, orders.walk)) return true;
  return false;
}

async function endsWrong(trial: Trial, chooser: Chooser): Promise<boolean> {
  const stage = await firstBoot(trial, chooser);
  return typeof (await lastRecovery(trial, { stage, cut: cleanEnd(stage) }, NO_FAULT)) !== 'string';
}
