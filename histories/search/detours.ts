/**
 * Says of each move that a run did not make when it is worth making. Each rule rests on there being no conflict, and
 * conflicts are learned only as runs show them. So the answer is a condition, which may come true later.
 */
import { present } from '../../base/invariant.ts';
import { CLOCK, lifeKey, REPLIES, STALLS, WAITING } from '../../faults/footprints.ts';
import type { Move, Turn } from '../../faults/group.ts';
import type { Conflicts, Footprint } from './group-states.ts';

/** It holds once each of these lists has a turn that conflicts with another process. */
export type Condition = readonly (readonly Footprint[])[];

const ALWAYS: Condition = [];

export function holds(condition: Condition, conflicts: Conflicts): boolean {
  return condition.every((turns) => turns.some((turn) => conflicts.involve(turn)));
}

/** When to let another process go ahead of the turn at this place. */
export function conditionToSwitch(turns: readonly Turn[], footprints: readonly Footprint[], at: number): Condition {
  let end = at + 1;
  while (turns[end]?.options.length === 1) end++;
  // Going ahead of turns that conflict with nothing comes to the same as going after them.
  const ahead = turns[at]?.begins === 'apply' ? [] : [footprints.slice(at, end)];
  const opening = openingOf(turns, footprints, at);
  return opening ? [...ahead, opening] : ahead;
}

/**
 * To the others, a process that is killed looks like one that gets no more turns, and the cut that kills them all ends
 * that history. They can tell the two apart only by waiting, or by asking whether it lives.
 */
export function conditionToKill({ process }: Move, isEveryCutMade: boolean): Condition {
  return isEveryCutMade ? [[{ process, reads: [WAITING], writes: [lifeKey(process)] }]] : ALWAYS;
}

/**
 * The turns that an operation has had, if it has had them all in a row. Unless one of them has a conflict, a switch here
 * only lets the operation begin earlier than a switch before them does, which allows more and so can show no more.
 */
function openingOf(turns: readonly Turn[], footprints: readonly Footprint[], at: number): Footprint[] | undefined {
  const { process, begins } = present(turns[at], 'a place lies within its run');
  if (begins) return undefined;
  for (let first = at - 1; turns[first]?.process === process; first--) {
    const turn = present(turns[first], 'it has a process');
    // An operation that took the time may carry it past a later one.
    if (turn.reads.includes(CLOCK) || (turn.begins ?? 'apply') !== 'apply') return undefined;
    if (turn.begins) return footprints.slice(first, at).map(withoutStart);
  }
  return undefined;
}

function withoutStart(footprint: Footprint): Footprint {
  return { ...footprint, reads: footprint.reads.filter((key) => key !== REPLIES && key !== STALLS) };
}
