/** Names the mistake behind a window. Each rule has a premise, which the calls must show or an experiment must prove. */
import { nameOf, type Effect } from '../../faults/disk/effects.ts';
import { isEffect } from '../../histories/execute/trace.ts';
import { inodeOf, isRemoval, isSameCall } from '../calls.ts';
import type { Lab } from '../experiments/lab.ts';
import { wholeRun } from '../experiments/plain-runs.ts';
import { watch } from '../experiments/watch-recovery.ts';
import { isPagedIn } from '../file-roles.ts';
import { stepAround } from '../step-spans.ts';
import type { Bounds, Window } from './bounds.ts';
import { the, whereRead, type Explanation } from './explanation.ts';
import { harmInBackground } from './lifetime.ts';
import { newFile, tornRecord } from './unfinished-files.ts';

const MOST_REMOVALS_TRIED = 4;

type Rule = (window: Window) => Promise<Explanation | undefined> | Explanation | undefined;

/** The most particular first. */
const RULES: readonly Rule[] = [
  harmInBackground,
  nameGone,
  newFile,
  neverReleased,
  removedTooSoon,
  partlyRepaired,
  tornRecord,
  tornSpare,
  superseded,
  wrongOrder,
  overwritten,
  twoSteps,
];

/** Where recovery is right, and only what it leaves lying spoils the next operation. */
const RULES_FOR_NEXT_OPERATION: readonly Rule[] = [newFile, tornRecord];

export async function explainWindow(lab: Lab, bounds: Bounds): Promise<Explanation | undefined> {
  const { point, opener, torn, left, end } = bounds;
  const failure = await lab.failureAt(point, left);
  if (!failure) return undefined;
  const closer = end?.event && isEffect(end.event) ? end.event : undefined;
  const told = torn
    ? `It passes if all of ${the(lab, opener)} is kept, or none, but not with a part.`
    : closer && !failure.followUp?.length
      ? `A crash does no harm before ${the(lab, opener)} or after ${the(lab, closer)}, only in between.`
      : `A crash does no harm until ${the(lab, opener)}.`;
  const recovery = await watch(lab, lab.diskOf(left), failure.followUp);
  const isOneStep = closer !== undefined && lab.actorOf(closer) === lab.actorOf(opener);
  const inside = end ? lab.between(point, end) : [];
  const next = lab.effects.slice(point.effects).find(({ path }) => path === opener.path);
  const isCutOff = next?.type === 'write' ? next.bytes.length < next.requested : next?.call === 'write';
  const window = { ...bounds, lab, closer, isOneStep, isCutOff, inside, failure, recovery, told };
  for (const rule of failure.followUp?.length ? RULES_FOR_NEXT_OPERATION : RULES) {
    const explanation = await rule(window);
    if (explanation) return explanation.pattern === 'overwrite in place' ? ifCopied(window, explanation) : explanation;
  }
  return { pattern: 'unknown', effect: opener, text: told };
}

/** The subject did build a new file, but on another device. */
function ifCopied({ lab, point, opener }: Window, explanation: Explanation): Explanation {
  const { start, end } = stepAround(lab.trace, point.effects);
  const writes = lab.effects.slice(start, end).filter((it) => it.type === 'write');
  const copy = writes.find((it) => it.path === opener.path && !isInTemporaryFolder(it));
  const original = writes.find((it) => isInTemporaryFolder(it) && copy?.bytes.equals(it.bytes));
  if (!original) return explanation;
  const text = `${explanation.text} It is being copied from ${original.path}, which is on another device.`;
  return { ...explanation, text, remedy: 'build it beside' };
}

function isInTemporaryFolder({ path }: Effect): boolean {
  return path.startsWith('$TMPDIR/');
}

/** A name is given, and the window closes only when it is taken away again, as with a lock. */
function neverReleased({ opener, closer, recovery, told }: Window): Explanation | undefined {
  if (opener.type !== 'name' || !opener.added || opener.replaced || !closer) return undefined;
  if (!isRemoval(closer) || closer.path !== nameOf(opener)) return undefined;
  const text = `${told} Recovery goes by ${closer.path}${whereRead(recovery, opener)}.`;
  return { pattern: 'leftover file', effect: opener, text };
}

/** A name is taken away, and the window closes once it is given back. */
async function nameGone({ lab, point, opener, inside, left, told }: Window): Promise<Explanation | undefined> {
  if (opener.type !== 'name' || !opener.removed) return undefined;
  const back = inside.find((it) => it.type === 'name' && it.added && `${opener.path}/`.startsWith(`${nameOf(it)}/`));
  if (!back) return undefined;
  if (opener.added && !(await lab.passesAt(point, left.with(-1, { ...opener, removed: undefined })))) return undefined;
  const pattern = back.call === 'create' || back.call === 'mkdir' ? 'overwrite in place' : 'unlink before rename';
  return { pattern, effect: opener, text: `${told} Until then the name ${opener.path} is missing.` };
}

/** The window is there only because the step has already removed what recovery would have used. */
async function removedTooSoon({ lab, point, opener, closer, left, told }: Window): Promise<Explanation | undefined> {
  const { start } = stepAround(lab.trace, point.effects);
  const removals = lab.effects.slice(start, point.effects).filter((it) => it !== opener && isRemoval(it));
  for (const effect of removals.slice(-MOST_REMOVALS_TRIED)) {
    if (
      !(await lab.passesAt(
        point,
        left.filter((it) => it !== effect),
      ))
    )
      continue;
    const text = `${told} It passes if ${the(lab, effect)} has not been made yet.`;
    return { pattern: 'wrong order', effect, text, advice: onlyAfter(lab, closer ?? opener) };
  }
  return undefined;
}

function onlyAfter(lab: Lab, effect: Effect): string {
  return `Make it only after ${the(lab, effect)}, once that is flushed.`;
}

/** Recovery does repair this step's work, as from a journal, but not all of it. */
async function partlyRepaired({
  lab,
  point,
  opener,
  closer,
  recovery,
  told,
}: Window): Promise<Explanation | undefined> {
  const { start } = stepAround(lab.trace, point.effects);
  const step = lab.effects.slice(start, point.effects);
  const isJournal = (it: Effect): boolean =>
    it.type === 'write' && it.inode.id !== inodeOf(opener) && recovery.reads.has(it.inode.id);
  const candidates = recovery.repairs.filter(
    (repair) => !isRemoval(repair) && [opener, closer].some((it) => it && nameOf(it) === nameOf(repair)),
  );
  if (candidates.length === 0 || !step.some(isJournal)) return undefined;
  const usual = await watch(lab, lab.diskOf(lab.upTo({ effects: start })));
  const repair = candidates.find((it) => !usual.repairs.some((other) => isSameCall(it, other)));
  if (!repair) return undefined;
  const grows = opener.type === 'write' && opener.offset + opener.bytes.length > opener.sizeBefore;
  const missed = grows
    ? 'leaves the file as long as this call made it'
    : 'neither undoes this call nor finishes the rest';
  const text = `${told} Recovery makes a repair, ${the(lab, repair)}, but ${missed}.`;
  return { pattern: 'incomplete recovery', effect: opener, text, remedy: grows ? 'cut back too' : undefined };
}

/** A torn write lies over bytes that recovery can do without, so it only has to notice. */
async function tornSpare({ lab, point, opener, torn, left, recovery, told }: Window): Promise<Explanation | undefined> {
  if (!torn || opener.type !== 'write' || opener.offset + opener.bytes.length > opener.sizeBefore) return undefined;
  const blank = { ...opener, bytes: Buffer.alloc(opener.bytes.length) };
  if (!(await lab.passesAt(point, left.with(-1, blank)))) return undefined;
  const text = `${told} It passes with zeros in that place too, so recovery${whereRead(recovery, opener)} can do without it, but takes the torn bytes for good.`;
  return { pattern: 'no checksum', effect: opener, text, remedy: 'pass over a torn page' };
}

/** What the opener has taken over is still there, and recovery uses both. */
async function superseded(window: Window): Promise<Explanation | undefined> {
  const { lab, point, opener, closer, left, recovery, told } = window;
  const isDiscard = closer && (isRemoval(closer) || (closer.type === 'resize' && closer.size === 0));
  if (!isDiscard || inodeOf(closer) === inodeOf(opener) || isRemoval(opener)) return undefined;
  if (!recovery.reads.has(inodeOf(closer) ?? 0) || !(await lab.passesAt(point, [...left, closer]))) return undefined;
  const isRepeat = [window.failure, lab.history.failure].some(({ kind }) => kind === 'duplicated');
  const text = `${told} Recovery still reads ${closer.path}${whereRead(recovery, closer)}, and is right once that is gone.`;
  return { pattern: isRepeat ? 'applied twice' : 'leftover file', effect: opener, text, remedy: 'skip the superseded' };
}

/** With the opener, and its like, moved behind the closer, no moment is left at which a crash does harm. */
async function wrongOrder({
  lab,
  point,
  opener,
  closer,
  inside,
  left,
  end,
  isOneStep,
  told,
}: Window): Promise<Explanation | undefined> {
  if (!closer || !isOneStep || end?.marks !== point.marks) return undefined;
  const isMoved = (it: Effect): boolean => it !== closer && isSameCall(it, opener) && isRemoval(it);
  const swapped = [...inside.filter((it) => !isMoved(it)), opener, ...inside.filter(isMoved)];
  const effects = left.slice(0, -1);
  for (const effect of swapped) {
    effects.push(effect);
    if (!(await lab.passesAt(point, effects))) return undefined;
  }
  const text = `${told} With the two swapped, it does none anywhere.`;
  if (!(await isOvertaking(lab, opener, closer)))
    return { pattern: 'wrong order', effect: opener, text, advice: onlyAfter(lab, closer) };
  return {
    pattern: 'wrong order',
    effect: opener,
    text: `${text} Both are pending at once, so either may finish first.`,
    advice: `Await ${the(lab, closer)}, and flush it, before starting this call.`,
  };
}

/** Whether two calls come the other way round in the plain order. */
async function isOvertaking(lab: Lab, first: Effect, second: Effect): Promise<boolean> {
  if (!lab.trace.schedule.turn?.some(Boolean)) return false;
  const { effects } = (await lab.history.executor.firstBoot()).disk.log;
  const placeOf = (effect: Effect): number =>
    effects.findIndex((it) => isSameCall(it, effect) && it.path === effect.path);
  return placeOf(second) >= 0 && placeOf(second) < placeOf(first);
}

/** The opener destroys bytes that recovery reads, and only more writing to that file makes it whole again. */
async function overwritten(window: Window): Promise<Explanation | undefined> {
  const { lab, opener, torn, isCutOff, closer, recovery, told } = window;
  const destroys =
    (opener.type === 'write' && opener.offset < opener.sizeBefore) ||
    (opener.type === 'resize' && opener.size < opener.sizeBefore);
  if (!destroys || !(torn || isCutOff || (closer && inodeOf(closer) === inodeOf(opener)))) return undefined;
  const isPaged = [lab.trace, await wholeRun(lab.history.executor)].some((trace) => isPagedIn(trace, opener.path));
  const text = `${told} The call destroys bytes of ${opener.path}, which recovery reads${whereRead(recovery, opener)}.`;
  return {
    pattern: 'overwrite in place',
    effect: opener,
    text,
    remedy: isPaged ? 'keep the old bytes' : undefined,
  };
}

/** Each of two changes shows without the other, whichever comes first. */
function twoSteps({ point, opener, isOneStep, end, told }: Window): Explanation | undefined {
  if (!isOneStep || end?.marks !== point.marks) return undefined;
  return { pattern: 'several steps', effect: opener, text: `${told} With the two swapped it does too.` };
}
