/** Moves the crash earlier and later, to find the event with which a history goes wrong, and the one that makes it right. */
import type { Lab, Point } from './lab.ts';

/** So many points are tried one by one. Further off, the strides double. */
const SINGLE_STEPS = 24;

type Test = (point: Point) => Promise<boolean>;

/** Going back from a point that fails: the one that fails while the one before it passes. */
export async function firstFailing(lab: Lab, from: Point, passes: Test): Promise<Point | undefined> {
  const passing = await nearestPassing(lab, from, -1, passes);
  return passing && lab.point(passing.place + 1);
}

/** Going on from a point that fails: the one that passes while the one before it fails. */
export function nextPassing(lab: Lab, from: Point, passes: Test): Promise<Point | undefined> {
  return nearestPassing(lab, from, 1, passes);
}

async function nearestPassing(lab: Lab, from: Point, direction: 1 | -1, passes: Test): Promise<Point | undefined> {
  const room = direction < 0 ? from.place : lab.points.length - 1 - from.place;
  const at = (distance: number): Point => lab.point(from.place + direction * distance);
  const singleSteps = lab.history.executor.harness.machine.traits.inProcess ? SINGLE_STEPS : SINGLE_STEPS / 4;
  let failing = 0;
  let passing: number | undefined;
  while (passing === undefined && failing < room) {
    const next = Math.min(room, failing < singleSteps ? failing + 1 : failing * 2);
    if (await passes(at(next))) passing = next;
    else failing = next;
  }
  if (passing === undefined) return undefined;
  while (passing - failing > 1) {
    const middle: number = Math.floor((passing + failing) / 2);
    if (await passes(at(middle))) passing = middle;
    else failing = middle;
  }
  return at(passing);
}
