/**
 * Explains a history in which a call failed. Either the subject went on as if it had not, which its later calls show. Or
 * the operation failed too, and stopping the process at the call, and again at the operation's end, tells whether the
 * harm came before the error, from the code that handles it, or from what ran next.
 */
import { nameOf, type Effect } from '../../faults/disk/effects.ts';
import { isEffect, owedAfter, type Trace } from '../../histories/execute/trace.ts';
import { inodeOf, isAppend, isRemoval, isSameCall, stackOf } from '../calls.ts';
import { damaged, damageOf } from '../experiments/damage.ts';
import { isChange, Lab, type Point } from '../experiments/lab.ts';
import { withoutFault } from '../experiments/plain-runs.ts';
import { stepAround } from '../step-spans.ts';
import { explainTurn, turnBefore } from './crash.ts';
import { capitalised, the, type Explanation } from './explanation.ts';

const READS = ['open', 'read', 'readdir', 'stat', 'access'];

/** One step's meeting with the fault. */
interface Trouble {
  readonly at: number;
  readonly struck: Effect;
  /** Whether the call only looks, and so can only be misread. */
  readonly isRead: boolean;
  /** The step's calls after it, without the refusals that followed from it at once, or retries that were all in vain. */
  readonly after: readonly Effect[];
  /** Whether the subject was given an error, and not only a short count. */
  readonly wasHeard: boolean;
  /** Of the operations in flight, or of `open`. */
  readonly outcome: 'returned' | 'failed' | 'mixed';
}

/** `trace` is the boot that the fault struck. */
export async function explainFailedCall(lab: Lab, trace: Trace): Promise<Explanation | undefined> {
  const { executor, failure } = lab.history;
  const plain = await withoutFault(executor, trace);
  const usual = plain?.disk.log.effects.slice(trace.injected?.at) ?? [];
  const troubles = troublesIn(trace, usual);
  const [first] = troubles;
  if (!first) return undefined;
  const isLast = trace === failure.crash.trace && !failure.within;

  for (const trouble of troubles) {
    const mistake = unnoticedShortWrite(lab, trouble, usual) ?? retried(lab, trouble);
    if (mistake) return mistake;
  }
  const ignored = troubles.find((trouble) => wentOn(trouble, usual));
  // If only the next operation fails, the error was rightly put up with, and what it left behind is the trouble.
  const leavesTrouble = isLast && failure.followUp !== undefined && !first.isRead;
  if (ignored && !leavesTrouble) return errorIgnored(lab, ignored);

  const stopped = isLast && plain && (await asIfStopped(new Lab(lab.history, lab.budget, plain), first));
  if (stopped && stopped.pattern !== 'unknown') return stopped;
  if (ignored) return errorIgnored(lab, ignored);
  const found =
    (isLast ? await afterTheError(lab, first) : undefined) ?? cleanPagesTrusted(lab, first) ?? (stopped || undefined);
  const isSwallowed = (first.isRead || failure.kind === 'lost') && wentUnheard(trace, first);
  return isSwallowed && (found?.pattern ?? 'unknown') === 'unknown'
    ? errorIgnored(lab, { ...first, outcome: 'returned' })
    : found;
}

/** Whether the error struck a timer or `close`, and the process then took another operation or ended as if all were well. */
function wentUnheard(trace: Trace, { at }: Trouble): boolean {
  const before = trace.marks.findLastIndex((mark) => mark.at <= at) + 1;
  return owedAfter(trace, before).inFlight.length === 0 && (trace.exitedCleanly || before < trace.marks.length);
}

function troublesIn(trace: Trace, usual: readonly Effect[]): Trouble[] {
  const { effects } = trace.disk.log;
  const troubles: Trouble[] = [];
  const struckAt = effects.findIndex((it, at) => at >= (trace.injected?.at ?? Infinity) && it.call !== 'revert');
  // A disk that stays full is met anew by each later step.
  for (let at = struckAt, struck = effects[at]; struck; struck = effects[at]) {
    const { end, isOpening, returned } = stepAround(trace, at + 1);
    const rest = effects.slice(at + 1, end).filter((_, later) => !isBystander(trace, at, at + 1 + later));
    const refusals = rest.findIndex((it) => it.type !== 'refusal' || it.path !== struck?.path);
    const repeats = struck.type !== 'write' ? 0 : refusals < 0 ? rest.length : refusals;
    // libuv tries the rest of a short write once, and hides the error. Only a second refusal reached the subject.
    const wasHeard = struck.type !== 'write' || repeats > 1;
    const outcome = isOpening ? (returned ? 'returned' : 'failed') : outcomeAfter(trace, at);
    const after = rest.slice(
      Math.max(repeats, outcome === 'returned' && wasHeard ? endOfVainRetries(struck, rest) : 0),
    );
    troubles.push({ at, struck, isRead: isReading(struck, usual), after, wasHeard, outcome });
    at = effects.findIndex((it, later) => later >= end && it.type === 'refusal');
  }
  return troubles;
}

/** Whether a later call is a watcher's or a signal handler's, which has not heard of the failure. */
function isBystander({ disk: { actors } }: Trace, struckAt: number, at: number): boolean {
  const actor = actors?.at(at);
  return (actor?.kind === 'watcher' || actor?.kind === 'signal') && actor !== actors?.at(struckAt);
}

/** How many of the later calls go into making the failed one again, if the last try fails too. */
function endOfVainRetries(struck: Effect, later: readonly Effect[]): number {
  const last = later.findLastIndex((it) => it.path === struck.path && isSameCall(it, struck));
  return later[last]?.type === 'refusal' ? last + 1 : 0;
}

/** An `open` may be for writing or flushing. With no fault, that is then the next thing to happen. */
function isReading(struck: Effect, usual: readonly Effect[]): boolean {
  const [next] = usual;
  const writes = next?.path === struck.path && (next.type === 'flush' || next.site === struck.site);
  return READS.includes(struck.call) && !(struck.call === 'open' && writes);
}

function outcomeAfter(trace: Trace, at: number): Trouble['outcome'] {
  const before = trace.marks.findLastIndex((mark) => mark.at <= at) + 1;
  const ends = owedAfter(trace, before).inFlight.map(
    (operation) => trace.marks.slice(before).find((it) => 'operation' in it && it.operation === operation)?.type,
  );
  if (!ends.includes('acknowledged')) return 'failed';
  return ends.every((type) => type === 'acknowledged') ? 'returned' : 'mixed';
}

/** Whether the step carried on along its usual way, or did no more than tidy up and then return. */
function wentOn({ struck, isRead, after, outcome }: Trouble, usual: readonly Effect[]): boolean {
  const work = after.filter((it) => isChange(it) && !isRemoval(it));
  // What it writes after a failed read rests on data that it does not have.
  if (isRead && (outcome === 'returned' || (outcome === 'failed' && work.length > 0))) return true;
  const isUsual = (effect: Effect): boolean => usual.some((it) => isSameCall(it, effect));
  if (outcome === 'returned')
    return (
      work.every(isUsual) &&
      !work.some((it) => isSameCall(it, struck) && it.path === struck.path && isRepeat(it, struck))
    );
  if (outcome !== 'failed') return false;
  // On a disk that stays full, a later call may be the one whose error ended the step.
  const fatal = after.findLastIndex((it) => it.type === 'refusal' && isUsual(it) && !isSameCall(it, struck));
  const isOnItsWay = (it: Effect): boolean =>
    after.indexOf(it) < fatal || (it.path === struck.path && it.type === 'name');
  return work.some((it) => isUsual(it) && isOnItsWay(it));
}

/** Whether a call does again what the failed one was to do. */
function isRepeat(effect: Effect, struck: Effect): boolean {
  if (effect.type !== 'write') return true;
  return struck.type === 'write' && effect.offset === struck.offset + struck.bytes.length;
}

function unnoticedShortWrite(lab: Lab, trouble: Trouble, usual: readonly Effect[]): Explanation | undefined {
  const { struck, after, wasHeard, outcome } = trouble;
  if (struck.type !== 'write' || wasHeard) return undefined;
  const missing = struck.requested - struck.bytes.length;
  const isRest = (it: Effect): boolean => it.type === 'write' && isRepeat(it, struck) && it.requested === missing;
  const next = after.find((it) => !isRemoval(it) && usual.some((other) => isSameCall(it, other)));
  if (after.slice(0, 1).some(isRest) || (outcome !== 'returned' && (!next || outcome === 'mixed'))) return undefined;
  const text =
    `${capitalised(the(lab, struck))} took ${struck.bytes.length} of ${struck.requested} bytes. The rest is never written, ` +
    `and the subject goes on ${next ? `to ${the(lab, next)}` : 'to acknowledge'}. It passes if the write is whole.`;
  return { pattern: 'short write ignored', effect: struck, text, mark: struck.site };
}

function retried(lab: Lab, { at, struck, after, outcome }: Trouble): Explanation | undefined {
  const next = after.find(({ path }) => path === struck.path);
  const isTrusted = next?.type === 'flush' && next.outcome === 'done' && !next.passedOn;
  if (struck.type === 'flush' && isTrusted && struck.inode?.kind === 'file') {
    const text = `${capitalised(the(lab, struck))} fails. Nothing is written again, and ${the(lab, next)} is trusted in its place.`;
    return { pattern: 'fsync retried', effect: struck, text, mark: struck.site };
  }
  const step = lab.effects.slice(stepAround(lab.trace, at + 1).start, at + 1);
  const attempt = step.findLast((it) => it.path === struck.path && it.type === 'write');
  if (outcome !== 'returned' || !next || !attempt || !isAppend(attempt) || !isAppend(next)) return undefined;
  if (next.requested !== attempt.requested || next.bytes.indexOf(attempt.bytes) !== 0) return undefined;
  const text = `${capitalised(the(lab, struck))} fails, and ${the(lab, next)} appends the record again, behind what is left of the first.`;
  const pattern = lab.history.failure.kind === 'duplicated' ? 'applied twice' : 'torn tail kept';
  return { pattern, effect: attempt, text, remedy: 'cut back, then retry' };
}

function errorIgnored(lab: Lab, { struck, isRead, after, outcome }: Trouble): Explanation {
  const next = after.find((it) => isChange(it) && !isRemoval(it));
  const sequel = next
    ? `goes on to ${the(lab, next)}`
    : outcome === 'failed'
      ? 'goes on'
      : 'returns as if all were well';
  const text = `${capitalised(the(lab, struck))} fails, and the subject ${sequel}. It passes if that call succeeds.`;
  // One handler often swallows the errors of several calls. It is known by where the subject goes on.
  const mark = `${stackOf(struck).at(-1)} ${next?.site}`;
  return {
    pattern: 'error ignored',
    effect: struck,
    text,
    mark,
    remedy: isRead ? 'absent is not unreadable' : undefined,
  };
}

/** The error only stopped the operation, if a crash at that call does the same harm. `lab` has the boot without the fault. */
async function asIfStopped(lab: Lab, { struck }: Trouble): Promise<Explanation | undefined> {
  const { injected, marks } = lab.history.failure.crash.trace;
  const at = injected?.at ?? 0;
  const before = marks.filter((mark) => mark.at <= at).length;
  const turn = await turnBefore(lab, lab.pointAt({ effects: struck.type === 'write' ? at + 1 : at, marks: before }));
  const explanation = turn && (await explainTurn(lab, turn));
  if (!explanation) return undefined;
  const stop = `${capitalised(the(lab, struck))} fails, which leaves the disk as a crash could.`;
  if (explanation.pattern !== 'missing flush') return { ...explanation, text: `${stop} ${explanation.text}` };
  return {
    ...explanation,
    text:
      explanation.text ??
      `It passes if ${the(lab, explanation.effect ?? struck)} is kept. Nothing flushes it before its acknowledgement.`,
  };
}

/** A crash at the failed call would have done no harm, so it is what the subject did next. */
async function afterTheError(lab: Lab, trouble: Trouble): Promise<Explanation | undefined> {
  const { at, struck, outcome } = trouble;
  const { stop } = lab;
  const turn = await turnBefore(lab, stop);
  if (!turn) return undefined;
  const { event, place } = turn.point;
  const fails = `${capitalised(the(lab, struck))} fails`;
  const end = lab.points.find((it) => it.effects > at && it.event?.type === 'failed');
  const goesOn = end && lab.points.slice(end.place, place + 1).some((it) => it.event?.type === 'began');
  if (end && goesOn && (await lab.passesAt(end, damaged(lab.upTo(end), damageOf(lab, stop)))))
    return usedAfterFailure(lab, trouble, end, stop);
  if (event?.type === 'acknowledged' && outcome !== 'failed' && turn.point.effects > at)
    return errorIgnored(lab, trouble);

  const step = stepAround(lab.trace, at + 1);
  const isHandler = turn.point.effects > at + 1 && turn.point.effects <= step.end;
  if (!event || !isEffect(event) || !isHandler) return explainTurn(lab, turn);
  const later = lab.effects.slice(turn.point.effects, step.end).filter((it) => nameOf(it) === event.path);
  const isRewritten = later.some(({ call }) => call === 'write');
  if (outcome === 'failed' && (isRemoval(event) || event.type === 'resize') && !isRewritten) {
    const text = `${fails}. A crash there would do no harm. The harm comes with ${the(lab, event)}, which follows the error.`;
    const makesRoom = isRemoval(event) && later.some(({ call }) => call === 'rename');
    return { pattern: makesRoom ? 'unlink before rename' : 'unsafe cleanup', effect: event, text };
  }
  const explanation = await explainTurn(lab, turn);
  if (explanation?.pattern !== 'overwrite in place' || explanation.remedy) return explanation;
  const text = `${fails}, and the subject then writes ${event.path} itself. ${explanation.text}`;
  return { ...explanation, text, remedy: 'no fallback' };
}

function usedAfterFailure(lab: Lab, { struck }: Trouble, end: Point, stop: Point): Explanation {
  const later = lab.between(end, stop);
  const next = later.find((it) => inodeOf(it) !== undefined && it.path === struck.path) ?? later[0];
  const text =
    `${capitalised(the(lab, struck))} fails, and so does its operation. It passes if the subject is reopened then, ` +
    `but it takes the next operation${next ? `, and makes ${the(lab, next)}` : ''}.`;
  const isBehindScrap = struck.type === 'write' && isAppend(struck) && next?.path === struck.path && isAppend(next);
  const shared = { effect: struck, text, mark: 'used after failure', isOneOfAKind: true };
  if (isBehindScrap) return { ...shared, pattern: 'torn tail kept', remedy: 'cut back, or stop' };
  return { ...shared, pattern: 'used after failure' };
}

/** The restarted subject read pages whose flush had failed, and built on them. */
function cleanPagesTrusted(lab: Lab, { struck, outcome }: Trouble): Explanation | undefined {
  const { failure } = lab.history;
  const wasRestarted = failure.followUp !== undefined || lab.trace.after !== undefined;
  if (struck.type !== 'flush' || struck.inode?.kind !== 'file' || outcome !== 'failed' || !wasRestarted)
    return undefined;
  const text = `${capitalised(the(lab, struck))} fails, which leaves its pages in the cache and not on the disk. After a restart the subject reads them there, and builds on them. It passes if that call succeeds.`;
  return { pattern: 'unflushed state trusted', effect: struck, text, remedy: 'write it again' };
}
