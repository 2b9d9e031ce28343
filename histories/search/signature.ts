/**
 * Thousands of states can fail for one reason. A signature says what went wrong in a history, without what varies between
 * two showings of one cause, so that only the simplest history with each signature is shrunk and told.
 */
import { posix } from 'node:path';
import { isSubset } from '../../base/lists.ts';
import { CorruptView } from '../../faults/crash/corrupt-view.ts';
import { nameOf } from '../../faults/disk/effects.ts';
import type { Inode } from '../../faults/disk/view.ts';
import type { Harness } from '../execute/harness.ts';
import { lossesOf, reusesPid, type Loss } from '../execute/losses.ts';
import { crashesUpTo, killsBefore } from '../execute/trace.ts';
import { injectedIn, scheduleOf, type Failure } from '../execute/verdict.ts';

export interface Signature {
  /** What the history lost, and which call failed, sorted. Finding ids hash these words, so they may never change. */
  readonly causes: readonly string[];
  /** If a crash lost nothing: the last file that was touched before it. That is no part of what the history needed. */
  readonly stoppedAt?: string | undefined;
  /** Set if a signal came, or calls and timers left the plain order. Such a history stands for none that needs neither. */
  readonly isReordered?: true;
}

export function signatureOf(harness: Harness, failure: Failure): Signature {
  const { crash, view } = failure;
  const { shapes } = harness;
  const causes = lossesOf(failure).map((loss) => causeOfLoss(harness, loss));
  if (view instanceof CorruptView && view.corruption)
    causes.push(`corruption of ${shapes.of(lastNameOf(harness, failure, view.corruption.file))}`);
  const stop = crash.cut.crash === 'none' ? killsBefore(crash.trace, crash.cut)[0] : crash.cut;
  const stoppedAt =
    stop && causes.length === 0 ? shapes.of(crash.trace.disk.log.effects[stop.effects - 1]?.path ?? '') : undefined;
  const injected = injectedIn(failure);
  if (reusesPid(failure)) causes.push('reused pid');
  if (injected) causes.push(`${injected.fault} on ${injected.call} of ${shapes.of(injected.path)}`);
  return { causes: [...new Set(causes)].sort(), stoppedAt, ...(isReordered(failure) && { isReordered: true }) };
}

export function isReordered(failure: Failure): boolean {
  return scheduleOf(failure).some(({ turn, signal }) => turn ?? signal);
}

export function causeOfLoss({ shapes }: Harness, { effect }: Pick<Loss, 'effect'>): string {
  if (effect.type === 'name') return `names in ${shapes.of(posix.dirname(nameOf(effect)))}`;
  return `data of ${shapes.of(effect.path)}`;
}

export function lengthOf(signature: Signature): number {
  return signature.causes.length + Number(signature.stoppedAt !== undefined) + Number(signature.isReordered ?? false);
}

/** Whether all that went wrong in one history went wrong in the other too. */
export function isWithin(part: Signature, whole: Signature): boolean {
  if (part.isReordered && !whole.isReordered) return false;
  return isSubset(part.causes, whole.causes) && (part.stoppedAt === undefined || part.stoppedAt === whole.stoppedAt);
}

/**
 * What a failure needed, to know it on another profile. A real program's temporary names are random, while its files are
 * numbered alike in every run.
 */
export function portableCausesOf(harness: Harness, failure: Failure): string[] {
  const { causes } = signatureOf(harness, failure);
  if (harness.machine.traits.deterministic) return [...causes];
  const byInode = lossesOf(failure).map(({ effect }) =>
    effect.type === 'name'
      ? `names in inode ${(effect.added ?? effect.removed)?.directory.id}`
      : `data of inode ${'inode' in effect && effect.inode?.id}`,
  );
  return [...causes, ...byInode];
}

export function lastNameOf({ prepared }: Harness, { crash }: Failure, file: Inode): string {
  const logs = crashesUpTo(crash).map(({ trace, cut }) => trace.disk.log.effects.slice(0, cut.effects));
  const named = [prepared.log.effects, ...logs]
    .flat()
    .findLast((effect) => effect.type === 'name' && effect.added && effect.inode.id === file.id);
  return named ? nameOf(named) : 'a file';
}
