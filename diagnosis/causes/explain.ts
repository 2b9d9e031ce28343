/** Finds why a shrunk history fails, by the smallest change with which it passes. It may find nothing, and then says so. */
import { CannotCheck } from '../../base/cannot-check.ts';
import { CorruptView } from '../../faults/crash/corrupt-view.ts';
import { crashesUpTo, hasDeviceLied, owedAt } from '../../histories/execute/trace.ts';
import type { Budget } from '../../histories/search/budget.ts';
import { lastNameOf } from '../../histories/search/signature.ts';
import type { FailingHistory } from '../../histories/shrink/shrink.ts';
import { isStepFailure } from '../../model/observation.ts';
import { Lab, OutOfTime } from '../experiments/lab.ts';
import { watch } from '../experiments/watch-recovery.ts';
import { isStuckAlone } from '../faultless.ts';
import { crashedDisk } from '../symptoms.ts';
import { explainTurn, turnBefore } from './crash.ts';
import { lateRestart, withQuickRestart } from './downtime.ts';
import { explainWithEarlierCrash } from './earlier-crash.ts';
import { capitalised, the, type Explanation } from './explanation.ts';
import { explainFailedCall } from './failed-call.ts';
import { cutIn, needsOrder, pidReused, raceIn, recoveryRaces, savePending } from './lifetime.ts';
import { nameReused, recoveryDestroys, retryCounted } from './next-operation.ts';

const UNKNOWN: Explanation = { pattern: 'unknown', effect: undefined, text: undefined };
const NEEDS_READ: Explanation = {
  pattern: 'not restored',
  effect: undefined,
  text: 'It passes if `read` runs between the restart and that operation.',
  mark: 'needs a read',
  remedy: 'load first',
};

export async function explain(history: FailingHistory, budget: Budget): Promise<Explanation> {
  try {
    const lab = new Lab(history, budget);
    return await withQuickRestart(lab, (await experiment(lab)) ?? UNKNOWN);
  } catch (error) {
    if (error instanceof OutOfTime) return { ...UNKNOWN, text: 'The experiments were cut short.' };
    // A disk that no crash leaves may lead the subject to something that cannot be checked.
    if (error instanceof CannotCheck) return UNKNOWN;
    throw error;
  }
}

async function experiment(lab: Lab): Promise<Explanation | undefined> {
  const { crash, isUnread } = lab.history.failure;
  if (isUnread) return NEEDS_READ;
  if (hasDeviceLied(crash)) return deviceBelieved(lab);
  if (isStuckAlone(lab.history.failure)) return anyOrder(lab, undefined);
  const found = await firstThatFits(lab);
  return cutIn(lab, found) ?? found;
}

async function firstThatFits(lab: Lab): Promise<Explanation | undefined> {
  const { crash, within } = lab.history.failure;
  const struck = [...crashesUpTo(crash).map(({ trace }) => trace), within].find((trace) => trace?.injected);
  const explanation =
    (await pidReused(lab)) ??
    (await lateRestart(lab)) ??
    (await recoveryRaces(lab)) ??
    (await retryCounted(lab)) ??
    (await nameReused(lab)) ??
    (await recoveryDestroys(lab)) ??
    (struck && (await explainFailedCall(lab, struck)));
  if (explanation) return explanation;
  const found = await explainWithEarlierCrash(lab, await explainEnding(lab));
  if (found && found.pattern !== 'unknown') return found;
  return (await savePending(lab)) ?? (await anyOrder(lab, found)) ?? found;
}

async function explainEnding(lab: Lab): Promise<Explanation | undefined> {
  // An exit may owe more than a kill does. Its last call is then not to blame, although all passes before it.
  const { crash, followUp } = lab.history.failure;
  if (crash.cut.crash === 'none' && owedAt(crash).revocable.length > 0 && !followUp) {
    const afterKill = await lab.failureIf({ crash: 'kill' });
    if (!afterKill || afterKill.followUp) return undefined;
  }
  const turn = await turnBefore(lab, lab.stop);
  return turn && explainTurn(lab, turn);
}

async function anyOrder(lab: Lab, found: Explanation | undefined): Promise<Explanation | undefined> {
  if (!(await needsOrder(lab))) return undefined;
  const order = 'It passes if pending calls finish in the order in which they began, and timers fire last.';
  const text = found?.text ? `${found.text} ${order}` : order;
  return raceIn(lab.trace, text, found?.effect);
}

/** A refusal to open would have been right, so the failure itself shows that recovery noticed nothing. */
async function deviceBelieved(lab: Lab): Promise<Explanation> {
  const { executor, failure } = lab.history;
  const { view, observation } = failure;
  const reaction = isStepFailure(observation) ? 'does not end' : 'gives no error';
  const changed = view instanceof CorruptView ? view.corruption : undefined;
  if (changed) {
    const site = (await watch(lab, crashedDisk(failure))).reads.get(changed.file.id);
    const byte = `Byte ${changed.offset} of ${lastNameOf(executor.harness, failure, changed.file)}`;
    const text = `${byte} has changed. Recovery reads the file${site ? ` (${site})` : ''}, and ${reaction}.`;
    return { pattern: 'no checksum', effect: undefined, text, mark: site };
  }
  const effects = crashesUpTo(failure.crash).flatMap(({ trace }) => trace.disk.log.effects);
  const effect = effects.find((it) => it.type === 'flush' && it.outcome === 'dropped');
  const text =
    effect &&
    `${capitalised(the(lab, effect))} is dropped by the device. Recovery meets what that leaves, and ${reaction}.`;
  return { pattern: 'no checksum', effect, text, mark: 'dropped flush' };
}
