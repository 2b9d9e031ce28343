// How the subject uses a file, as a run with no fault shows it. Advice for one kind of file is wrong for another.
import { nameOf, type Effect } from '../faults/disk/effects.ts';
import type { Trace } from '../histories/execute/trace.ts';
import { isAppend, stackOf } from './calls.ts';
import { stepAround } from './step-spans.ts';

/** Whether a step adds to what an earlier one wrote there. */
export function isLogIn(trace: Trace, path: string): boolean {
  const { effects } = trace.disk.log;
  const writes = [...effects.entries()].filter(([, it]) => it.type === 'write' && it.path === path);
  return writes.some(([at, write], place) => {
    const earlier = writes[place - 1]?.[0] ?? Infinity;
    return isAppend(write) && write.sizeBefore > 0 && trace.marks.some((mark) => mark.at > earlier && mark.at <= at);
  });
}

/** Whether some write changes a part of the file, and leaves the rest in use. */
export function isPagedIn(trace: Trace, path: string): boolean {
  return trace.disk.log.effects.some((it, at) => {
    if (it.type !== 'write' || it.path !== path || it.offset >= it.sizeBefore) return false;
    if (it.offset > 0) return true;
    const isCutOff = (later: Effect): boolean =>
      later.type === 'resize' && later.path === path && later.size === it.requested;
    return it.requested < it.sizeBefore && !restOfStep(trace, at).some(isCutOff);
  });
}

/** Whether the step that first gives this name takes it away again. */
function isTemporaryIn(trace: Trace, path: string): boolean {
  return leavingOf(trace, path) !== undefined;
}

/** Whether the step that makes this file renames it. */
export function isDraftIn(trace: Trace, path: string): boolean {
  const leaving = leavingOf(trace, path);
  return leaving?.type === 'name' && leaving.added !== undefined && leaving.inode.kind === 'file';
}

/** Whether the call does away with a file that lasts, although in the plain run the same code always takes a new name. */
export function takesUsedName(effect: Effect, plain: Trace): boolean {
  if (!effect.site || !replaces(effect) || isTemporaryIn(plain, nameOf(effect))) return false;
  const alike = plain.disk.log.effects.filter((it) => stackOf(it).join() === stackOf(effect).join());
  return alike.length > 0 && !alike.some(replaces);
}

export function replaces(effect: Effect): boolean {
  return effect.type === 'name' ? effect.replaced !== undefined : effect.type === 'resize' && effect.size === 0;
}

function leavingOf(trace: Trace, path: string): Effect | undefined {
  const at = trace.disk.log.effects.findIndex((it) => it.type === 'name' && it.added && nameOf(it) === path);
  return at < 0 ? undefined : restOfStep(trace, at).find((it) => it.type === 'name' && it.removed && it.path === path);
}

function restOfStep(trace: Trace, at: number): Effect[] {
  return trace.disk.log.effects.slice(at, stepAround(trace, at + 1).end);
}
