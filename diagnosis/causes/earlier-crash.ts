/**
 * An operation goes wrong some time after a right recovery. The call that does the harm may be innocent: the cause is
 * then what the earlier crash left lying, or what `open` did not restore.
 */
import { nameOf, type Effect } from '../../faults/disk/effects.ts';
import { isExit } from '../../faults/schedule.ts';
import { lossesOf } from '../../histories/execute/losses.ts';
import { isAtRest } from '../../histories/execute/trace.ts';
import type { Failure } from '../../histories/execute/verdict.ts';
import { find } from '../../histories/search/find.ts';
import { isSameCall } from '../calls.ts';
import { alikeModel } from '../experiments/alike.ts';
import type { Lab } from '../experiments/lab.ts';
import { wholeRun } from '../experiments/plain-runs.ts';
import { SequelLab } from '../experiments/sequel-lab.ts';
import { takesUsedName } from '../file-roles.ts';
import { stepAround } from '../step-spans.ts';
import { explainTurn, turnBefore } from './crash.ts';
import { capitalised, the, type Explanation } from './explanation.ts';

const STATES_AFTER_RESTART = 400;

/** `last` explains the last boot by itself. */
export async function explainWithEarlierCrash(
  lab: Lab,
  last: Explanation | undefined,
): Promise<Explanation | undefined> {
  const { crash, within } = lab.history.failure;
  if (!within && !lab.trace.after) return last;
  const effect = within ? undefined : last?.effect;
  const at = effect ? lab.effects.indexOf(effect) : -1;
  if (last?.pattern === 'missing flush' || last?.pattern === 'unflushed state trusted') return last;
  if (last && at >= 0 && stepAround(lab.trace, at + 1).isOpening) {
    const when = isExit(crash.cut.crash)
      ? 'The restarted process is still recovering.'
      : 'The second crash strikes the recovery from the first.';
    return { ...last, text: `${when} ${last.text ?? ''}`.trimEnd() };
  }

  const plain = await wholeRun(lab.history.executor);
  const onSameFile = lab.effects.slice(lab.trace.start, at + 1).filter((it) => effect && nameOf(it) === nameOf(effect));
  const taking = onSameFile.find((it) => takesUsedName(it, plain));
  if (taking) {
    const text = `After the restart, ${the(lab, taking)} replaces ${nameOf(taking)}, which is in use. With no restart, that call always has a new name.`;
    return { pattern: 'name reused', effect: taking, text };
  }
  const isUsual =
    !last || last.pattern === 'unknown' || plain.disk.log.effects.some((it) => effect && isSameCall(it, effect));
  return (await leftByEarlierCrash(lab)) ?? (isUsual ? await notRestored(lab, effect) : undefined) ?? last;
}

async function leftByEarlierCrash(lab: Lab): Promise<Explanation | undefined> {
  const sequel = SequelLab.of(lab);
  const turn = sequel && (await turnBefore(sequel, sequel.stop));
  const explanation = sequel && turn && (await explainTurn(sequel, turn));
  return explanation?.pattern === 'leftover file' || explanation?.pattern === 'torn tail kept'
    ? explanation
    : undefined;
}

/** The earlier crash need do no damage at all: a restart between two operations is enough. */
async function notRestored(lab: Lab, effect: Effect | undefined): Promise<Explanation | undefined> {
  const { history, budget } = lab;
  const isAfterRestart = (failure: Failure): boolean => {
    const earlier = failure.within ? failure.crash : failure.crash.trace.after;
    if (!earlier || failure.kind !== history.failure.kind || !isAtRest(earlier.trace, earlier.cut.marks)) return false;
    const { effects } = earlier.trace.disk.log;
    const isIdle = earlier.trace.marks[earlier.cut.marks - 1]?.at === earlier.cut.effects;
    return isIdle && !lossesOf(failure).some((loss) => effects.includes(loss.effect));
  };
  const executor = history.executor.with({ model: alikeModel(history), sites: false });
  if (!isAfterRestart(history.failure) && !(await find(executor, isAfterRestart, STATES_AFTER_RESTART, budget)).failure)
    return undefined;
  const call = effect ? ` ${capitalised(the(lab, effect))} does harm only after it.` : '';
  const text = `The first crash need lose nothing: a restart between two operations is enough.${call}`;
  return { pattern: 'not restored', effect, text, remedy: 'restore the bookkeeping' };
}
