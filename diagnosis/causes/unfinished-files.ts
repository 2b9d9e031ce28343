// The rules for a window in which a file is new, or a record in it is unfinished.
import { nameOf, type Effect, type NameEffect, type WriteEffect } from '../../faults/disk/effects.ts';
import { isStepFailure } from '../../model/observation.ts';
import { inodeOf, isAppend, isRemoval, isSameCall, removalOf } from '../calls.ts';
import type { Lab } from '../experiments/lab.ts';
import { wholeRun } from '../experiments/plain-runs.ts';
import { watch, type WatchedRecovery } from '../experiments/watch-recovery.ts';
import { isLogIn } from '../file-roles.ts';
import { stepAround } from '../step-spans.ts';
import { the, whereRead, type Explanation } from './explanation.ts';
import type { Window } from './bounds.ts';

const SECTOR = 512;
const MOST_POINTS_TRIED = 12;

/** The step has made a file, and recovery is right without it. */
export async function newFile(window: Window): Promise<Explanation | undefined> {
  const { lab, point, opener, closer, left, failure, recovery, told } = window;
  const step = stepAround(lab.trace, point.effects);
  const birth = lab.effects
    .slice(step.start, point.effects)
    .findLast((it) => it.type === 'name' && it.born && inodeOf(it) === inodeOf(opener));
  if (birth?.type !== 'name' || nameOf(opener) !== birth.path) return undefined;
  if (!(await lab.passesAt(point, [...left, removalOf(birth)]))) return undefined;

  const { path } = birth;
  const rest = lab.effects.slice(point.effects, step.isOpening ? undefined : step.end);
  const isTemporary = rest.some((it) => it.type === 'name' && it.removed && it.path === path);
  const isUnfinished =
    window.torn !== undefined || window.isCutOff || (closer?.type === 'write' && closer.inode.id === birth.inode.id);
  if (isTemporary && isUnfinished && (await isJournal(window, birth))) return tornJournal(window);
  if (!isTemporary && isUnfinished && isLogIn(await wholeRun(lab.history.executor), path)) return tornEnd(window);

  const isOwnRemoval = (it: Effect): boolean => isRemoval(it) && inodeOf(it) === birth.inode.id;
  const use = (await repairsOwedTo(lab, birth, left, recovery)).find((it) => !isOwnRemoval(it));
  const meeting = failure.followUp
    ? await meetingLater(window, birth)
    : use
      ? `Only because it is there, recovery makes ${the(lab, use)}.`
      : recovery.reads.has(birth.inode.id)
        ? `Recovery reads it${whereRead(recovery, birth)}.`
        : 'Recovery goes by its being there.';
  const text = `${told} It passes if ${path} is removed. ${meeting}`;
  const advice = use && `Have recovery ignore or remove ${path}, and do nothing else on its account.`;
  if (isTemporary || failure.followUp) return { pattern: 'leftover file', effect: birth, text, advice };
  if (step.isOpening && !isUnfinished) return { pattern: 'half-made start', effect: birth, text };

  const commit = rest.slice(0, step.end - point.effects).find((it) => it.type === 'name' && it.to !== undefined);
  if (commit && commit !== closer && !step.isOpening)
    return {
      pattern: 'leftover file',
      effect: birth,
      text: `${text} The operation has not yet come to ${the(lab, commit)}.`,
    };
  if (!isUnfinished && birth.inode.kind !== 'directory') return undefined;
  return { pattern: 'overwrite in place', effect: birth, text, remedy: 'name it when whole' };
}

/** Recovery is right with the file there. What follows either trips over it, or does something else on its account. */
async function meetingLater({ lab, left, failure, recovery }: Window, birth: NameEffect): Promise<string> {
  const usual = await watch(lab, lab.diskOf([...left, removalOf(birth)]), failure.followUp);
  const isExtra = (it: Effect): boolean =>
    nameOf(it) !== birth.path && !usual.later.some((other) => isSameCall(it, other));
  const extra = recovery.later.findLast(isExtra);
  if (extra) return `Only because it is there, the subject later makes ${the(lab, extra)}.`;
  return `That stays, and is in the way of the next ${failure.followUp?.length ? 'operation' : 'start'}.`;
}

/** The opener adds to a file, and its record is not whole yet. */
export async function tornRecord(window: Window): Promise<Explanation | undefined> {
  const { lab, opener, torn, closer, left } = window;
  if (opener.type !== 'write' || !(torn || (closer && isAppend(closer) && closer.inode.id === opener.inode.id)))
    return undefined;
  const { inode, offset, bytes, sizeBefore } = opener;
  const length = Math.max(0, Math.min(bytes.length, sizeBefore - offset));
  // A log that is laid out ahead of time is appended to as well.
  const isOverNothing = lab
    .diskOf(left.slice(0, -1))
    .read(inode, offset, length)
    .every((byte) => byte === 0);
  return isOverNothing ? tornEnd(window) : undefined;
}

async function tornEnd(window: Window): Promise<Explanation> {
  const { lab, opener, failure, recovery, told } = window;
  const next = recovery.later.find((it) => it.type === 'write' && it.inode.id === inodeOf(opener));
  if (failure.followUp) {
    const behind = next ? `, and ${the(lab, next)} lands behind it` : '';
    const text = `${told} Recovery passes over the unfinished record but leaves it there${behind}.`;
    return { pattern: 'torn tail kept', effect: opener, text };
  }
  return { pattern: 'torn append', effect: opener, ...(await reactionTo(window)) };
}

async function tornJournal(window: Window): Promise<Explanation> {
  const { text, remedy } = await reactionTo(window);
  return {
    pattern: 'no checksum',
    effect: window.opener,
    text,
    remedy: remedy === 'check every byte' ? remedy : 'pass over a torn journal',
  };
}

/** How recovery takes the unfinished bytes, and whether it would have noticed the same damage to others. */
async function reactionTo(window: Window): Promise<Pick<Explanation, 'text' | 'remedy'>> {
  const { lab, opener, torn, failure, recovery, told } = window;
  const use = recovery.repairs.find((it) => it.type === 'write' && it.inode.id !== inodeOf(opener));
  const reaction = isStepFailure(failure.observation)
    ? 'fails on them'
    : `takes them for good${use ? `, and acts on them with ${the(lab, use)}` : ''}`;
  const text = `${told} Recovery reads the unfinished bytes${whereRead(recovery, opener)} and ${reaction}.`;
  if (!torn || opener.type !== 'write') return { text };
  if (torn.bytes.length < opener.bytes.length) {
    const size = `${torn.bytes.length} of ${opener.bytes.length} bytes`;
    return { text: `${text} Only ${size} are there.`, remedy: 'stop at a short record' };
  }
  const first = opener.bytes.findIndex((byte, at) => byte !== torn.bytes[at]);
  const last = opener.bytes.findLastIndex((byte, at) => byte !== torn.bytes[at]);
  const isPartlyChecked = await noticesDamageBeside(window, opener, first, last);
  const noticed = isPartlyChecked ? ' Damage to another part of the write is noticed.' : '';
  const bytes =
    first === last ? `byte ${opener.offset + first}` : `bytes ${opener.offset + first} to ${opener.offset + last}`;
  const where = `The length is right, but ${bytes} of the file never arrived.`;
  return { text: `${text} ${where}${noticed}`, remedy: isPartlyChecked ? 'check every byte' : undefined };
}

/** Changes a byte that can be no part of a header or of the end of a record. */
async function noticesDamageBeside(window: Window, write: WriteEffect, first: number, last: number): Promise<boolean> {
  const { lab, point, left } = window;
  const places = [SECTOR / 4, Math.floor(write.bytes.length / 2)];
  const place = places.find((at) => at < write.bytes.length - SECTOR / 4 && (at < first || at > last));
  if (place === undefined) return false;
  const bytes = Buffer.from(write.bytes);
  bytes.writeUInt8(bytes.readUInt8(place) ^ 1, place);
  return lab.passesAt(point, left.with(-1, { ...write, bytes }));
}

/** Whether, once the file is whole, recovery rightly repairs others from it. */
async function isJournal({ lab, point }: Window, birth: NameEffect): Promise<boolean> {
  for (const later of lab.points.slice(point.place, point.place + MOST_POINTS_TRIED)) {
    const isGone = lab.between(point, later).some((it) => it.type === 'name' && it.removed && it.path === birth.path);
    if (isGone) return false;
    if (!(await lab.passesAt(later))) continue;
    const made = lab.upTo(later);
    const repairs = await repairsOwedTo(lab, birth, made, await watch(lab, lab.diskOf(made)));
    if (repairs.some((it) => !isRemoval(it) && inodeOf(it) !== birth.inode.id)) return true;
  }
  return false;
}

/** What a recovery does only because the file is there. */
async function repairsOwedTo(
  lab: Lab,
  birth: NameEffect,
  left: readonly Effect[],
  recovery: WatchedRecovery,
): Promise<Effect[]> {
  if (recovery.repairs.length === 0) return [];
  const usual = await watch(lab, lab.diskOf([...left, removalOf(birth)]));
  return recovery.repairs.filter(
    (it) => !usual.repairs.some((other) => isSameCall(it, other) && it.path === other.path),
  );
}
