/**
 * A subject that spins never gives the event loop back, so nothing on this thread can stop it. This thread keeps a
 * beat, and another (watchdog.ts) interrupts it when the beat stands still. The code here runs inside that
 * interruption: it decides whether the subject is to blame, and waits for a place where cutting it off is safe.
 */
import { createRequire, syncBuiltinESMExports } from 'node:module';
import { resolve } from 'node:path';
import { isMainThread } from 'node:worker_threads';
import { ownFile } from '../loader/own.ts';
import { callSite } from '../fs/sites.ts';
import { callingBoot, outsideBoot } from '../process/context.ts';
import { keepingGlobals } from '../process/globals/guard.ts';
import { replace } from '../process/patches/patch.ts';
import { real } from '../process/real.ts';
import { CELLS, startWatchdog } from './watchdog.ts';

const PULSE_MS = 50;
/** How often an overdue thread is looked at: at most, for the subject's line, and then while the trap may spring. */
const LOOKS = { forSite: 8, afterTrap: 3 };
/** The limit just after a cut: what the spinner had queued may spin on. */
const LEFTOVER_MS = 100;

/** Who is told when the thread spins. */
export interface SpinListener {
  /** Whether one of the subject's steps is under way. */
  readonly isInStep: boolean;
  /** For how many milliseconds the running code may keep the event loop waiting, and the least that this can be. */
  readonly limit: number;
  readonly leastLimit: number;
  /** Called in the midst of code that has passed its limit. */
  suspecting(): void;
  /** Called just before that code is cut off. */
  cutting(site: string | undefined): void;
  /** Called once the event loop turns again. */
  resumed(): void;
}

const cells = new Int32Array(new SharedArrayBuffer(Object.keys(CELLS).length * 4));
let isStarted = false;
/** One scenario may be loading while another is checked. */
const listeners = new Set<SpinListener>();
let look: { beat: number; count: number; trappedAt?: number; site?: string | undefined } = { beat: -1, count: 0 };
let isCutting = false;

/** From now on, a subject that spins is stopped. Only a process's main thread can be interrupted. */
export function watchForSpins(): void {
  if (isStarted || !isMainThread || !process.features.inspector) return;
  isStarted = true;
  keepingGlobals(start);
}

function start(): void {
  startWatchdog(cells, overdue);
  // A cut empties the queue of microtasks, but not that of ticks.
  replace(
    process,
    'nextTick',
    (original) =>
      (...args) =>
        isCutting && callingBoot() ? undefined : original(...args),
  );
  syncBuiltinESMExports();
}

export function isWatchingForSpins(): boolean {
  return isStarted;
}

/** Reports spins to `to`, until the result is called. */
export function listen(to: SpinListener): () => void {
  if (listeners.size === 0) cells[CELLS.longest] = 0;
  listeners.add(to);
  askAfter(to.leastLimit);
  const pulse = setInterval(beat, PULSE_MS).unref();
  return () => {
    clearInterval(pulse);
    listeners.delete(to);
    if (listeners.size === 0) askAfter(0);
  };
}

/** Shows that the thread is not stuck. */
export function beat(): void {
  cells[CELLS.beat] = (cells[CELLS.beat] ?? 0) + 1;
}

export function longestStall(): number {
  return Atomics.load(cells, CELLS.longest);
}

function askAfter(milliseconds: number): void {
  beat();
  cells[CELLS.limit] = milliseconds;
}

/** Runs in the midst of whatever the thread is doing. Says whether to cut that off. */
function overdue(lastBeat: number, stood: number): boolean {
  const listener = [...listeners].find(({ isInStep }) => isInStep) ?? [...listeners].at(-1);
  if (!listener || lastBeat !== cells[CELLS.beat] || isDebugged()) return false;
  if (look.beat !== lastBeat) look = { beat: lastBeat, count: 0 };
  const site = subjectSite();
  look.site ??= site;
  if (look.count === 0) {
    // The checker's own work is never cut off, however long it takes.
    const isTheirs = listener.isInStep || callingBoot() !== undefined || site !== undefined;
    if (!isCutting && !(isTheirs && stood >= listener.limit)) return false;
    if (!isCutting) listener.suspecting();
  }
  look.count++;
  if (look.trappedAt === undefined && (look.site || isCutting || look.count === LOOKS.forSite)) {
    look.trappedAt = look.count;
    outsideBoot(() => {
      void Promise.resolve(lastBeat).then(trap);
      process.nextTick(trap, lastBeat);
    });
  }
  if (look.count < (look.trappedAt ?? Infinity) + LOOKS.afterTrap || isInAsyncHook()) return false;

  if (!isCutting) {
    listener.cutting(look.site);
    outsideBoot(() => real.setTimeout(resume, 0, listener));
  }
  isCutting = true;
  forgetAsyncStack();
  askAfter(LEFTOVER_MS);
  return true;
}

function resume(listener: SpinListener): void {
  isCutting = false;
  askAfter(listener.leastLimit);
  listener.resumed();
}

function subjectSite(): string | undefined {
  const site = callSite();
  return site && !ownFile(resolve(site.replace(/:\d+$/, ''))) ? site : undefined;
}

/** Node or V8 crashes if it is cut off inside an async hook. So a chain of ticks or microtasks is first held here. */
function trap(lastBeat: number): void {
  if (cells[CELLS.beat] === lastBeat) for (;;);
}

function isInAsyncHook(): boolean {
  return /^(?!.*callbackTrampoline).*node:internal\/(async|promise)_hooks/m.test(String(new Error().stack));
}

/** Node aborts if a callback never returns, unless it has first dealt with an uncaught error. */
export function forgetAsyncStack(): void {
  process.setUncaughtExceptionCaptureCallback(() => {});
  outsideBoot(() => (process as unknown as { _fatalException(error: Error): void })._fatalException(new Error('spin')));
  process.setUncaughtExceptionCaptureCallback(null);
}

/** A thread that stands at a breakpoint looks just like one that spins. */
function isDebugged(): boolean {
  return (createRequire(import.meta.url)('node:inspector') as typeof import('node:inspector')).url() !== undefined;
}
