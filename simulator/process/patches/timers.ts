import timers from 'node:timers';
import promises from 'node:timers/promises';
import { QUICK_FIRINGS } from '../drive.ts';
import { Immediate, Timeout } from '../timer.ts';
import type { TimerOrigin } from '../timer-origin.ts';
import { callingProcess, type VirtualProcess } from '../virtual-process.ts';
import { type AnyFunction, patch, patchesOf, replace, type Virtual } from './patch.ts';

const LONGEST_DELAY = 2 ** 31 - 1;

type TimerOptions = { signal?: AbortSignal; ref?: boolean } | undefined;

export function startTimer(
  boot: VirtualProcess,
  callback: () => void,
  delay: unknown,
  repeats = false,
  origin: TimerOrigin = boot.timerOrigin(),
): Timeout {
  const wanted = Number(delay);
  const timer = new Timeout(
    boot.loop,
    callback,
    wanted >= 1 && wanted <= LONGEST_DELAY ? Math.trunc(wanted) : 1,
    repeats,
    origin,
  );
  timer.actor = boot.actor;
  if (boot.alive) boot.loop.schedule(timer);
  return timer;
}

export function startImmediate(boot: VirtualProcess, callback: () => void): Immediate {
  const immediate = new Immediate(callback, boot.actor);
  if (boot.alive) boot.loop.defer(immediate);
  return immediate;
}

function setTimer(repeats: boolean): Virtual {
  return (boot, [callback, delay, ...rest], original) => {
    if (typeof callback !== 'function') return original(callback);
    const timer: Timeout = startTimer(boot, () => callback.apply(timer, rest), delay, repeats);
    return timer;
  };
}

const setImmediate: Virtual = (boot, [callback, ...rest], original) => {
  if (typeof callback !== 'function') return original(callback);
  const immediate: Immediate = startImmediate(boot, () => callback.apply(immediate, rest));
  return immediate;
};

/** A virtual timer can be cleared from anywhere, and a real one from inside a boot. */
function clearing(original: AnyFunction): AnyFunction {
  return (handle) => {
    const byId = typeof handle === 'number' || typeof handle === 'string';
    const timer = byId ? callingProcess()?.loop.timers.byId(Number(handle)) : handle;
    if (timer instanceof Immediate) timer.close();
    else original(handle);
  };
}

function abortError(signal: AbortSignal | undefined): Error {
  const error = new Error('The operation was aborted', { cause: signal?.reason });
  return Object.assign(error, { name: 'AbortError', code: 'ABORT_ERR' });
}

function promised(start: (fire: () => void) => Immediate, value: unknown, options: unknown): Promise<unknown> {
  const signal = (options as TimerOptions)?.signal;
  if (signal?.aborted) return Promise.reject(abortError(signal));
  return new Promise((resolve, reject) => {
    const abort = (): void => {
      timer.close();
      reject(abortError(signal));
    };
    const timer = start(() => {
      signal?.removeEventListener('abort', abort);
      resolve(value);
    });
    if ((options as TimerOptions)?.ref === false) timer.unref();
    signal?.addEventListener('abort', abort, { once: true });
  });
}

function sleep(boot: VirtualProcess, [delay, value, options]: unknown[]): Promise<unknown> {
  return promised((fire) => startTimer(boot, fire, delay), value, options);
}

function yieldTurn(boot: VirtualProcess, [value, options]: unknown[]): Promise<unknown> {
  return promised((fire) => startImmediate(boot, fire), value, options);
}

async function* ticks(boot: VirtualProcess, [delay, value, options]: unknown[]): AsyncGenerator {
  const period = Math.max(1, Number(delay) || 1);
  for (let due = Math.floor(boot.clock.elapsed) + period; ; due += period) {
    yield await sleep(boot, [due - Math.floor(boot.clock.elapsed), value, options]);
  }
}

const timeoutSignal: Virtual = (boot, [delay], original) => {
  if (!Number.isInteger(delay) || (delay as number) < 0) return original(delay);
  const controller = new AbortController();
  const expire = (): void =>
    controller.abort(new DOMException('The operation was aborted due to timeout', 'TimeoutError'));
  startTimer(boot, expire, delay).unref();
  return controller.signal;
};

/** With no other thread to notify it, a wait is a sleep. */
const wait: Virtual = (boot, args, original) => {
  // A dead process must not go on retrying.
  if (!boot.alive) throw new Error('Atomics.wait was called by a process that has ended');
  if (boot.loop.handles > 0) return original(...args);
  const outcome = original(args[0], args[1], args[2], 0);
  if (outcome !== 'timed-out') return outcome;
  const timeout = Number(args[3]);
  // A loop of sleeps is given up like a loop of timers, although it never lets the event loop turn.
  const isEndless = ++boot.sleeps >= QUICK_FIRINGS && boot.host.timeouts.firings.isSpent(boot.sleeps);
  if (timeout < Infinity && !isEndless) {
    boot.clock.advanceTo(boot.clock.elapsed + timeout);
    return outcome;
  }
  boot.end({ status: 'hung' });
  throw new Error('Atomics.wait would never return');
};

export function patchTimers(): void {
  const virtual = { setTimeout: setTimer(false), setInterval: setTimer(true), setImmediate };
  for (const name of ['setTimeout', 'setInterval', 'setImmediate'] as const) {
    patchBoth(name, (owner) => patch(owner, name, virtual[name]));
  }
  for (const name of ['clearTimeout', 'clearInterval', 'clearImmediate'] as const) {
    patchBoth(name, (owner) => replace(owner, name, clearing));
  }
  patch(promises, 'setTimeout', sleep);
  patch(promises, 'setImmediate', yieldTurn);
  patch(promises, 'setInterval', ticks);
  const scheduler = Object.getPrototypeOf(promises.scheduler) as object;
  patch(scheduler, 'wait', (boot, [delay, options]) => sleep(boot, [delay, undefined, options]));
  patch(scheduler, 'yield', yieldTurn);
  patch(AbortSignal, 'timeout', timeoutSignal);
  patch(Atomics, 'wait', wait);
}

/** The global and the export of node:timers stay one function if they were. */
function patchBoth(name: keyof typeof timers & keyof typeof globalThis, apply: (owner: object) => void): void {
  const same = globalThis[name] === timers[name];
  apply(timers);
  if (same) Reflect.set(globalThis, name, timers[name]);
  else apply(globalThis);
  patchesOf(globalThis).set(name, 'method');
}
