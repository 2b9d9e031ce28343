// The mistakes of an operation that follows a right recovery.
import { nameOf } from '../../faults/disk/effects.ts';
import { areAlike, isStepFailure } from '../../model/observation.ts';
import { inodeOf, removalOf } from '../calls.ts';
import { damaged, damageOf } from '../experiments/damage.ts';
import type { Lab } from '../experiments/lab.ts';
import { wholeRun } from '../experiments/plain-runs.ts';
import { watch } from '../experiments/watch-recovery.ts';
import { replaces, takesUsedName } from '../file-roles.ts';
import { crashedDisk } from '../symptoms.ts';
import { isQuickRestart } from './downtime.ts';
import { the, type Explanation } from './explanation.ts';

const MOST_CHANGES_TRIED = 20;

/** The caller retried what was in flight, as `idempotent` lets it, and that had taken effect. */
export async function retryCounted(lab: Lab): Promise<Explanation | undefined> {
  const { executor, failure } = lab.history;
  if (!executor.harness.scenario.idempotent || failure.kind !== 'duplicated' || !failure.followUp?.length)
    return undefined;
  const { later } = await watch(lab, crashedDisk(failure), failure.followUp);
  const effect = later.findLast((it) => it.type === 'write' || (it.type === 'name' && it.added));
  const again = effect ? `, with ${the(lab, effect)}` : '';
  const text = `Recovery is right, and shows the interrupted operation. Its retry then takes effect again${again}.`;
  return { pattern: 'applied twice', effect, text, mark: 'retry' };
}

/** It puts its file in the place of one that recovery needs, by a call that takes a new name with no restart, or after a later one. */
export async function nameReused(lab: Lab): Promise<Explanation | undefined> {
  const { executor, failure } = lab.history;
  if (!failure.followUp?.length || isStepFailure(failure.observation)) return undefined;
  const { later, observation } = await watch(lab, crashedDisk(failure), failure.followUp);
  const suspects = later.filter(replaces);
  if (suspects.length === 0) return undefined;
  const plain = await wholeRun(executor);
  const afterMinute = isQuickRestart(lab) ? await pathsChangedAfterMinute(lab) : [];
  const left = damaged(lab.upTo(lab.stop), damageOf(lab, lab.stop));
  for (const effect of suspects) {
    const path = nameOf(effect);
    const victim = effect.type === 'name' ? effect.replaced?.id : inodeOf(effect);
    const owner = left.findLast(
      (it) => it.type === 'name' && it.added && nameOf(it) === path && it.inode.id === victim,
    );
    if (owner?.type !== 'name') continue;
    const isNewWithNoRestart = takesUsedName(effect, plain);
    const isAvoidedAfterMinute = afterMinute.length > 0 && !afterMinute.includes(path);
    if (!isNewWithNoRestart && !isAvoidedAfterMinute) continue;
    const without = await watch(lab, lab.diskOf([...left, removalOf(owner)]));
    if (areAlike(without.observation, observation)) continue;
    const text = `Recovery is right. But then ${the(lab, effect)} replaces ${path}, which holds an earlier operation.`;
    const why = isNewWithNoRestart
      ? 'With no restart, that call always has a new name.'
      : 'The name goes by the clock.';
    return { pattern: 'name reused', effect, text: `${text} ${why}` };
  }
  return undefined;
}

/** What the follow-up changes once the restart is no longer a quick one. */
async function pathsChangedAfterMinute(lab: Lab): Promise<string[]> {
  const { failure } = lab.history;
  const { trace, cut } = failure.crash;
  const { later } = await watch(lab, crashedDisk(failure), failure.followUp, {
    trace,
    cut: { ...cut, downtime: undefined },
  });
  return later.map(nameOf);
}

/** Recovery is right, but it changes the disk so that the next one is not. */
export async function recoveryDestroys(lab: Lab): Promise<Explanation | undefined> {
  const { failure } = lab.history;
  if (failure.followUp?.length !== 0) return undefined;
  const left = damaged(lab.upTo(lab.stop), damageOf(lab, lab.stop));
  const { repairs, later, observation } = await watch(lab, lab.diskOf(left));
  const changes = [...repairs, ...later];
  // Going back from the end, since a change may be made good by a later one.
  for (const [made, effect] of [...changes.entries()].reverse().slice(0, MOST_CHANGES_TRIED)) {
    const before = await watch(lab, lab.diskOf([...left, ...changes.slice(0, made)]));
    if (!areAlike(before.observation, observation)) continue;
    const text = `The first recovery is right. A second is right before ${the(lab, effect)}, which the first makes, but not after it.`;
    return { pattern: 'unsafe cleanup', effect, text, remedy: 'leave what was read' };
  }
  return undefined;
}
