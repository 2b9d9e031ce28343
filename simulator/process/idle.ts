/**
 * A real program spends most of its life between two operations. Its pending calls may end there, its timers fire, or a
 * signal arrive, and the next operation may begin in the middle of any of that. In the plain order it begins at once.
 */
import type { LateAct } from '../../faults/machine.ts';
import { runReady } from './drive.ts';
import { STEP_MILLISECONDS, type Scheduler } from './scheduler.ts';
import type { Timeout } from './timer.ts';
import type { VirtualProcess } from './virtual-process.ts';

export const DAY = 86_400_000;
/** With more timers pending than this, only the last that each line set is waited for. The others fire on the way. */
const FEW_TIMERS = 8;
/** On the way to a later timer, a line's timers fire this often. Then they are late, as after a suspend. */
const FIRINGS_ON_THE_WAY = 3;

const NEARLY_DUE = STEP_MILLISECONDS / 2;

export type Idle = () => Promise<void>;

/** Asks what happens before the next operation, or before `close`. Nothing if it comes at once. */
export function chooseIdle(process: VirtualProcess, mayHaveMicrotasks: boolean): Idle | undefined {
  const { scheduler, loop } = process;
  if (!scheduler || !process.alive || process.isSignalled) return undefined;
  scheduler.stepBegins();
  const signal = scheduler.takeSignal();
  if (signal) {
    loop.runNext(signal);
    return () => runReady(process);
  }
  const timers = timersToAwait(process);
  const idles: Idle[] = timers.map((timer) => () => awaitTimers(process, scheduler, timer));
  // Only a timer that is nearly due can fire in the middle of what comes next.
  for (const timer of timers.filter(({ due }) => due - process.clock.elapsed >= STEP_MILLISECONDS))
    idles.push(() => passTime(process, timer.due - NEARLY_DUE, timer));
  if ((mayHaveMicrotasks || loop.hasReadyWork) && scheduler.mayDeviate())
    idles.unshift(() => awaitBackground(process, scheduler));
  // These come last, so that a schedule means the same to a boot that was not told of them.
  for (const act of (idles.length > 0 && process.lateActs) || [])
    if (!process.awaitedActs?.has(act)) idles.push(() => awaitLateAct(process, scheduler, act));
  return idles[scheduler.choose(idles.length + 1) - 1];
}

/** Lets time pass, with all that falls due meanwhile, until so many milliseconds since boot or until `last` is next. */
export async function passTime(process: VirtualProcess, until: number, last?: Timeout): Promise<void> {
  const { loop, clock } = process;
  const fired = new Map<string, number>();
  for (await runReady(process); process.alive; await runReady(process)) {
    let timer = loop.timers.first;
    while (timer && timer.due < until - 1 && (fired.get(timer.place) ?? 0) >= firingsOnTheWay(process, timer)) {
      loop.timers.postpone(timer, until - 1);
      timer = loop.timers.first;
    }
    if (!timer || timer === last || timer.due > until) break;
    fired.set(timer.place, (fired.get(timer.place) ?? 0) + 1);
    loop.runNext(loop.takeTimer(timer));
  }
  clock.advanceTo(until);
}

/** A timer that counts its firings must not miss any. */
function firingsOnTheWay({ lateActs = [] }: VirtualProcess, timer: Timeout): number {
  return Math.max(FIRINGS_ON_THE_WAY, lateActs.findLast(({ series }) => series === timer.series)?.firing ?? 0);
}

/** Runs what is ready. The chooser may end that after any piece. */
function runSome(process: VirtualProcess, scheduler: Scheduler): Promise<void> {
  return runReady(process, () => !process.isSignalled && scheduler.mayDeviate() && scheduler.choose(2) === 1);
}

/** What is ready may set a timer, or put one off. That could otherwise never fire before the next operation. */
async function awaitBackground(process: VirtualProcess, scheduler: Scheduler): Promise<void> {
  const { loop } = process;
  const dueBefore = new Map(loop.timers.all.map((timer) => [timer, timer.due]));
  await runSome(process, scheduler);
  if (!process.alive || process.isSignalled || loop.hasReadyWork) return;
  const fresh = timersToAwait(process).filter((timer) => dueBefore.get(timer) !== timer.due);
  const timer = fresh[scheduler.choose(fresh.length + 1) - 1];
  if (timer) await awaitTimers(process, scheduler, timer);
}

/** A timer may set another at a new line, which could otherwise never fire after the last operation. */
async function awaitTimers(process: VirtualProcess, scheduler: Scheduler, first: Timeout): Promise<void> {
  const { loop } = process;
  const known = new Set(loop.timers.all.map(({ place }) => place));
  let timer: Timeout | undefined = first;
  while (timer) {
    const hasOnlyLooked = await awaitTimer(process, scheduler, timer);
    if (hasOnlyLooked) await offerNextDay(process, scheduler, timer.place);
    if (!process.alive) return;
    const fresh: Timeout[] = loop.hasReadyWork ? [] : timersToAwait(process).filter(({ place }) => !known.has(place));
    for (const { place } of fresh) known.add(place);
    timer = fresh[scheduler.choose(fresh.length + 1) - 1];
  }
}

/** Lets a timer fire until that act is next. It then comes now, or in the middle of what follows. Once in a boot is enough. */
async function awaitLateAct(process: VirtualProcess, scheduler: Scheduler, act: LateAct): Promise<void> {
  (process.awaitedActs ??= new Set()).add(act);
  const pending = (): Timeout | undefined =>
    process.alive && !process.isSignalled
      ? process.loop.timers.all.find(({ series }) => series === act.series)
      : undefined;
  // Background work or another timer may have to set it first.
  if (!pending()) await passTime(process, act.firstDue - 1);
  let timer = pending();
  for (let firing = 1; timer && firing < act.firing; firing++) {
    await passTime(process, timer.due);
    timer = pending();
  }
  if (!timer) return;
  if (scheduler.choose(2) === 0) await awaitTimer(process, scheduler, timer);
  else await passTime(process, timer.due - NEARLY_DUE, timer);
}

/** Gives whether it read the clock, and changed nothing on the disk. */
async function awaitTimer(process: VirtualProcess, scheduler: Scheduler, timer: Timeout): Promise<boolean> {
  const { loop, clock, disk } = process;
  await passTime(process, timer.due, timer);
  if (!process.alive) return false;
  const [readings, effects] = [clock.readings, disk.ownEffects];
  scheduler.stepBegins();
  if (loop.timers.first === timer) loop.runNext(scheduler.hasten(timer, true));
  await runSome(process, scheduler);
  return process.alive && clock.readings > readings && disk.ownEffects === effects;
}

/** A timer that keeps looking at the clock may stand for a longer one, as that of a daily job does. Once in a boot is enough. */
async function offerNextDay(process: VirtualProcess, scheduler: Scheduler, place: string): Promise<void> {
  const { loop, clock } = process;
  const timer = loop.timers.all.find((pending) => pending.place === place);
  if (!timer || clock.elapsed >= DAY || loop.hasReadyWork || scheduler.choose(2) === 0) return;
  loop.timers.postpone(timer, Math.floor(clock.elapsed) + DAY);
  await awaitTimer(process, scheduler, timer);
}

/**
 * Some timers are set only after a restart, such as one that tidies up after a crash. A last recovery has no choices, so
 * before it closes it waits for all that no first boot could.
 */
export function lastUntriedTimer(process: VirtualProcess): Timeout | undefined {
  return timersWithinDay(process).findLast(({ line }) => !process.host.triedTimers?.has(line));
}

/** Whether such a timer can fire in the middle of the next operation. */
export function hasUntriedTimerNear({ loop, clock, host }: VirtualProcess): boolean {
  const isNear = ({ due, isNodes }: Timeout): boolean => !isNodes && due < clock.elapsed + STEP_MILLISECONDS;
  return loop.timers.first !== undefined && loop.timers.all.some((it) => isNear(it) && !host.triedTimers?.has(it.line));
}

function timersToAwait(process: VirtualProcess): Timeout[] {
  const due = timersWithinDay(process);
  if (process.number === 1) for (const { line } of due) (process.host.triedTimers ??= new Set()).add(line);
  return due.length <= FEW_TIMERS ? due : [...new Map(due.map((timer) => [timer.place, timer])).values()];
}

/** The report tells of the others. */
function timersWithinDay({ loop, clock, caveats }: VirtualProcess): Timeout[] {
  if (!loop.timers.first) return [];
  const timers = loop.timers.all.filter(({ isNodes }) => !isNodes);
  const due = timers.filter((timer) => timer.due <= clock.elapsed + DAY);
  for (const { site } of timers.slice(due.length))
    caveats.add(
      'timer-never-fired',
      `A timer${site ? `, set at ${site},` : ''} is due after more than a day, and never fired.`,
      site,
    );
  return due;
}
