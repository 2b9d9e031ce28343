/** The causes that lie in a process's life and not in a torn step: how it ends, what pid it gets, and what runs beside it. */
import { present } from '../../base/invariant.ts';
import type { Actor } from '../../faults/disk/actors.ts';
import { hasFailed, nameOf, type Effect } from '../../faults/disk/effects.ts';
import { isExit } from '../../faults/schedule.ts';
import { reusesPid } from '../../histories/execute/losses.ts';
import { isEffect, owedAfter, owedAt, type Trace } from '../../histories/execute/trace.ts';
import { scheduleOf } from '../../histories/execute/verdict.ts';
import { idAt } from '../../histories/execute/workload.ts';
import { find } from '../../histories/search/find.ts';
import { neededModel } from '../../histories/shrink/shrink.ts';
import { inodeOf, isData, isSameCall } from '../calls.ts';
import { isChange, type Lab } from '../experiments/lab.ts';
import { lingering } from '../experiments/plain-runs.ts';
import { firstFailing } from '../experiments/turning-point.ts';
import { watch } from '../experiments/watch-recovery.ts';
import { stepAround } from '../step-spans.ts';
import type { Window } from './bounds.ts';
import { capitalised, the, whereRead, type Explanation } from './explanation.ts';

const BACKGROUND: readonly Actor['kind'][] = ['timer', 'close', 'hook', 'signal'];
const INTRUDERS: readonly Actor['kind'][] = ['timer', 'watcher', 'signal'];
const STATES_IN_PLAIN_ORDER = 300;

/** Recovery takes a stranger, or itself, for the process that died. */
export async function pidReused(lab: Lab): Promise<Explanation | undefined> {
  const { executor, failure } = lab.history;
  if (!reusesPid(failure)) return undefined;
  // A follow-up tries a reused pid by itself, and only once all else has passed.
  const again = await executor.failureOf(scheduleOf(failure).map((boot) => ({ ...boot, pid: undefined })));
  if (again && !reusesPid(again)) return undefined;
  const passes = 'It passes unless the pid of the dead process is in use again, as in a container it always is.';
  const left = lab.upTo(lab.stop);
  const turn = (await lab.passesAt(lab.stop)) ? undefined : await firstFailing(lab, lab.stop, (it) => lab.passesAt(it));
  const effect = turn?.event && isEffect(turn.event) ? turn.event : undefined;
  if (!effect) return { pattern: 'pid reused', effect, text: passes };
  const read = whereRead(await watch(lab, lab.diskOf(left)), effect);
  return { pattern: 'pid reused', effect, text: `${passes} Recovery${read} goes by what ${the(lab, effect)} left.` };
}

/** The subject would have stored it, had the process lived longer. */
export async function savePending(lab: Lab): Promise<Explanation | undefined> {
  const { crash, kind, followUp } = lab.history.failure;
  if (kind !== 'lost' || followUp || lab.trace.after || lab.trace.injected) return undefined;
  const idle = await lingering(lab.history.executor, crash);
  if (!idle || !(await lab.passesAt(lab.stop, idle.disk.log.effects.filter(isChange)))) return undefined;
  const pending = idle.disk.log.effects.slice(idle.from).filter(isChange);
  const effect = pending.find(isData) ?? pending[0];
  // A later save may also repair what a race has done.
  if (!effect || hasSavedAtRest(lab, pending) || (await needsOrder(lab))) return undefined;
  const actor = idle.disk.actors?.at(idle.disk.log.effects.indexOf(effect));
  const who = actor?.kind === 'timer' ? theActor(actor) : 'work that was still pending';
  const passes = `It passes if the process lives on until ${who} has made ${the(lab, effect)}.`;
  if (!isExit(crash.cut.crash)) return { pattern: 'acknowledged early', effect, text: passes };
  const isOwedAfterKill = owedAt(crash).revocable.length === 0;
  const text = `${passes} Ending drops that.${isOwedAfterKill ? ' A crash would lose it too, since it is acknowledged first.' : ''}`;
  return { pattern: 'unsaved at exit', effect, text };
}

/** Whether the history made the last of those calls too, after its operations. Then its ending dropped no save. */
function hasSavedAtRest(lab: Lab, pending: readonly Effect[]): boolean {
  const { effects, marks } = lab.stop;
  const last = present(pending.at(-1), 'a save makes a call');
  return lab.effects.slice(lab.trace.marks[marks - 1]?.at ?? 0, effects).some((it) => isSameCall(it, last));
}

/** The restarted process fails only in some order of its own calls. */
export async function recoveryRaces({ history: { executor, failure } }: Lab): Promise<Explanation | undefined> {
  const { trace, cut } = failure.crash;
  const restarted = failure.within ?? (trace.after && cut.crash === 'none' ? trace : undefined);
  if (!restarted?.schedule.turn) return undefined;
  const inPlainOrder = scheduleOf(failure).map((boot, at) =>
    at + 1 === restarted.number ? { ...boot, turn: undefined } : boot,
  );
  if (await executor.failureOf(inPlainOrder)) return undefined;
  const text =
    'It passes if the calls of the restarted process finish in the order in which they began, and its timers fire last.';
  return raceIn(restarted, text, undefined);
}

/** Adds to `text` what left the plain order in this boot. */
export function raceIn({ hastened, delayedAt }: Trace, text: string, effect: Effect | undefined): Explanation {
  const race = { pattern: 'race', effect, remedy: 'await or queue' } as const;
  if (!hastened) return { ...race, text: delayedAt ? `${text} Here the call at ${delayedAt} is overtaken.` : text };
  const fires = `${text} Here ${theActor({ kind: 'timer', site: hastened.site })} fires`;
  if (hastened.isBetweenSteps) return { ...race, text: `${fires} before the next step.`, remedy: 'mend the timer' };
  return { ...race, text: `${fires} while a call is pending.`, remedy: 'calls can be slow' };
}

/** A call that is no operation's does harm, and its step ends without putting that right. */
export async function harmInBackground(window: Window): Promise<Explanation | undefined> {
  const { lab, opener, isOneStep, torn } = window;
  const actor = lab.actorOf(opener);
  if (!actor || !BACKGROUND.includes(actor.kind) || isOneStep || torn) return undefined;
  const { start, end } = stepAround(lab.trace, window.point.effects);
  // Work that met an error did not finish.
  if (lab.effects.slice(start, end).some((it) => it.type !== 'write' && hasFailed(it))) return undefined;
  const until = `All is right until ${theActor(actor)} makes ${the(lab, opener)}.`;
  const isEmptied = opener.type === 'resize' ? opener.size === 0 : opener.call === 'create';
  const isRefilled = lab.effects.slice(lab.effects.indexOf(opener)).some((it) => isWriteTo(it, opener));
  if (actor.kind !== 'timer' && isEmptied && !isRefilled) {
    const text = `${until} The process ends with nothing written there.`;
    return { pattern: 'unsafe shutdown', effect: opener, text, remedy: 'finish before exit' };
  }
  const text = `${until} It finishes, and leaves the data wrong.`;
  if (actor.kind !== 'timer') return { pattern: 'unsafe shutdown', effect: opener, text };
  if (!(await needsOrder(lab))) return { pattern: 'unsafe cleanup', effect: opener, text, remedy: 'tidy with care' };
  const alone = 'It passes if the timer runs only after the operations.';
  return { pattern: 'race', effect: opener, text: `${text} ${alone}`, remedy: 'queue the timer' };
}

/**
 * Something that runs by itself changed a file that an operation in flight changes too. That explains what no other rule
 * does, and a write that is in place only because the other has published the file.
 */
export function cutIn(lab: Lab, found: Explanation | undefined): Explanation | undefined {
  const inPlace = found?.pattern === 'overwrite in place' ? found.effect : undefined;
  if (!inPlace && (found?.pattern ?? 'unknown') !== 'unknown') return undefined;
  const made = lab.upTo(lab.stop);
  for (const [at, effect] of [...lab.effects.slice(0, lab.stop.effects).entries()].reverse()) {
    const actor = lab.trace.disk.actors?.at(at);
    if (!actor || !INTRUDERS.includes(actor.kind) || !isChange(effect)) continue;
    if (inPlace && !(effect.call === 'rename' && made.indexOf(effect) < made.indexOf(inPlace))) continue;
    const own = (inPlace ? [inPlace] : made).findLast((it) => isSameFile(it, effect) && isInFlight(lab, it, effect));
    if (!own) continue;
    const text = `${capitalised(theActor(actor))} makes ${the(lab, effect)} in the middle of an operation, which makes ${the(lab, own)}.`;
    return { pattern: 'race', effect, text, remedy: 'wait for the save' };
  }
  return undefined;
}

function isSameFile(one: Effect, other: Effect): boolean {
  return inodeOf(one) === inodeOf(other) || nameOf(one) === nameOf(other);
}

/** Whether a call is an operation's, and that was in flight at another call. */
function isInFlight(lab: Lab, call: Effect, at: Effect): boolean {
  const { marks } = lab.pointAt({ effects: lab.effects.indexOf(at), marks: Infinity });
  const id = lab.actorOf(call)?.operation;
  return owedAfter(lab.trace, marks).inFlight.some((place) => idAt(lab.history.executor.workload, place) === id);
}

/** Whether the history left the plain order, and none that keeps to it fails so. */
export async function needsOrder({ history, trace, budget }: Lab): Promise<boolean> {
  if (!trace.schedule.turn?.some(Boolean)) return false;
  const model = neededModel(history).with({ focus: { isPlainOrder: true } });
  const plain = history.executor.with({ model: model.withCleanEnds(), sites: false });
  const found = await find(plain, ({ kind }) => kind === history.failure.kind, STATES_IN_PLAIN_ORDER, budget);
  return found.isComplete && !found.failure;
}

function isWriteTo(effect: Effect, other: Effect): boolean {
  return effect.type === 'write' && effect.inode.id === inodeOf(other);
}

function theActor({ kind, name, site }: Actor): string {
  if (kind === 'timer' || kind === 'watcher') return site ? `the ${kind} set at ${site}` : `a ${kind}`;
  if (kind === 'signal') return `the ${name} handler`;
  return kind === 'hook' ? `the ${name} hook` : `\`${kind}\``;
}
