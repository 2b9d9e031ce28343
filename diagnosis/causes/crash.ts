/**
 * Explains a crash by the event with which the history turns from right to wrong. If a kill there fails too, that call
 * opens a window, and a later one closes it. If not, the loss matters: either a write cannot bear to be torn, or
 * something later relied on a call that was never flushed.
 */
import { nameOf, type Effect, type NameEffect } from '../../faults/disk/effects.ts';
import { isEffect } from '../../histories/execute/trace.ts';
import { inodeOf, isData } from '../calls.ts';
import { damaged, damageOf, type Damage } from '../experiments/damage.ts';
import type { Lab, Point } from '../experiments/lab.ts';
import { firstFailing, nextPassing } from '../experiments/turning-point.ts';
import { stepAround } from '../step-spans.ts';
import { capitalised, the, type Explanation } from './explanation.ts';
import { explainWindow } from './window.ts';

export interface TurningCall {
  /** The first point that fails. */
  readonly point: Point;
  readonly damage: Damage;
}

/** Nothing if the disk at `stop` does not fail, or if the boot was wrong from its start. */
export async function turnBefore(lab: Lab, stop: Point): Promise<TurningCall | undefined> {
  const damage = damageOf(lab, stop);
  const passes = (point: Point): Promise<boolean> => lab.passesAt(point, damaged(lab.upTo(point), damage));
  if (await passes(stop)) return undefined;
  const point = await firstFailing(lab, stop, passes);
  return point && { point, damage };
}

export async function explainTurn(lab: Lab, { point, damage }: TurningCall): Promise<Explanation | undefined> {
  const { event } = point;
  const made = lab.upTo(point);
  const call = event && isEffect(event) ? event : undefined;
  if (!(await lab.passesAt(point))) {
    const end = await nextPassing(lab, point, (later) => lab.passesAt(later));
    if (call) return explainWindow(lab, { point, opener: call, left: made, end });
    return event?.type === 'acknowledged' ? acknowledgedEarly(lab, point, end) : undefined;
  }
  const rest = call && damage.get(call);
  if (call?.type === 'write' && rest?.type === 'write') {
    const left = made.with(-1, rest);
    if (!(await lab.passesAt(point, left))) return explainWindow(lab, { point, opener: call, torn: rest, left });
  }
  if (call && rest?.type === 'name' && !(await lab.passesAt(point, made.with(-1, rest))))
    return tornRename(lab, call, rest);
  return unflushed(lab, point, damage, call);
}

/** No flush can come between the two halves of one call. */
function tornRename(lab: Lab, effect: Effect, rest: NameEffect): Explanation {
  const left = rest.added ? `both ${effect.path} and ${nameOf(effect)}` : 'neither name';
  const text = `It passes if all of ${the(lab, effect)} is kept, or none. Here the file has ${left}.`;
  return { pattern: 'torn rename', effect, text, remedy: rest.added ? undefined : 'link, then unlink' };
}

function acknowledgedEarly(lab: Lab, point: Point, end: Point | undefined): Explanation | undefined {
  const pending = end ? lab.between(point, end) : [];
  const last = pending.at(-1);
  if (!last) return undefined;
  const text = `The operation is acknowledged before it is stored. Recovery is right only once ${the(lab, last)} is done.`;
  return { pattern: 'acknowledged early', effect: pending.find(isData) ?? last, text };
}

/** `dependent` is the call that survived and should not have. Without one, it is the acknowledgement. */
async function unflushed(lab: Lab, point: Point, damage: Damage, dependent?: Effect): Promise<Explanation | undefined> {
  const made = lab.upTo(point);
  const suspects = made.filter((it) => damage.has(it) && it !== dependent);
  // Several writes of one file are flushed together.
  const isSameLoss = (a: Effect, b: Effect): boolean =>
    a === b || (isData(a) && isData(b) && inodeOf(a) === inodeOf(b));
  let effect = suspects[0];
  for (const suspect of suspects.length > 1 ? suspects : []) {
    const others = new Map([...damage].filter(([it]) => it === dependent || !isSameLoss(it, suspect)));
    if (!(await lab.passesAt(point, damaged(made, others)))) continue;
    effect = suspect;
    break;
  }
  if (!effect) return undefined;
  // Where the same bytes were written again, as by a recovery, it is that call which lacks the flush.
  const first = effect;
  const isRewrite = (it: Effect): boolean =>
    it.type === 'write' && first.type === 'write' && isSameLoss(it, first) && it.offset === first.offset;
  effect = made.findLast((it) => it !== dependent && isRewrite(it)) ?? first;

  const at = lab.effects.indexOf(effect);
  // A flush could come only after the call, so it is no cure if a kill there does harm already.
  const sooner = lab.points.find(({ event }) => event === effect);
  if (sooner && dependent && !(await lab.passesAt(sooner))) {
    const first = await firstFailing(lab, sooner, (earlier) => lab.passesAt(earlier));
    if (first) return explainTurn(lab, { point: first, damage: new Map() });
  }
  const lost = `It passes if ${the(lab, effect)} is kept.`;
  if (at < lab.trace.start) {
    const text = `${lost} A killed process had left that in the page cache, and the next one relied on it.`;
    return { pattern: 'unflushed state trusted', effect, text };
  }
  const next = dependent ? the(lab, dependent) : 'the acknowledgement';
  const tooEarly = lab.effects
    .slice(at, point.effects)
    .find((it, distance) => it.type === 'flush' && it.overlapped >= distance && isFlushOf(it, effect));
  const tooLate = lab.effects
    .slice(point.effects, stepAround(lab.trace, point.effects).end)
    .find((it) => it.type === 'flush' && isFlushOf(it, effect));
  const gap = tooLate ? `${capitalised(the(lab, tooLate))} comes only after` : 'Nothing flushes it before';
  const text = tooEarly
    ? `${lost} ${capitalised(the(lab, tooEarly))} does not cover it, since that had already begun.`
    : dependent && `${lost} ${gap} ${next}, which can reach the disk first.`;
  const advice = `Flush ${effect.type === 'name' ? 'its directory' : 'the file'} before ${next}.`;
  const isByFile = lab.history.executor.model.rules['fsync-needs-write-access'];
  return { pattern: 'missing flush', effect, text, advice: isByFile ? undefined : advice };
}

function isFlushOf(flush: Effect, effect: Effect): boolean {
  return inodeOf(flush) === (effect.type === 'name' ? (effect.added ?? effect.removed)?.directory.id : inodeOf(effect));
}
