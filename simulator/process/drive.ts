import type { AdaptiveLimit } from '../../base/adaptive-limit.ts';
import { outsideBoot } from './context.ts';
import { real } from './real.ts';
import type { Timeouts } from './timeouts.ts';
import { type LoopTask, Timeout } from './timer.ts';
import type { VirtualProcess } from './virtual-process.ts';

/** Real milliseconds for which a job holds everything else up. Past that it may be waiting for the rest. */
const JOB_PRIORITY = 2000;
/** Not all real work says when it ends. */
const POLL = 10;
const LONG_WAIT = 600_000;
export const QUICK_FIRINGS = 10_000;
const BACKGROUND = { milliseconds: 60_000, firings: 32, turns: 20_000 };

/** How far to run background work. */
interface Background {
  mayFire(timer: Timeout): boolean;
  /** Asked between two pieces of ready work. */
  stops?: (() => boolean) | undefined;
}

/** Runs a boot's pending work, one piece in each turn of the real event loop, so that microtasks drain in between. */
class Driver {
  private readonly process: VirtualProcess;
  private readonly timeouts: Timeouts;
  /** Nothing for background work, which goes on until there is none. */
  private readonly isDone: (() => boolean) | undefined;
  private readonly background: Background | undefined;
  private readonly began: number;
  private readonly horizon: number;
  private readonly resolve: () => void;
  private readonly reject: (error: unknown) => void;
  private turns = 0;
  private firings = 0;
  private busyTime = 0;
  private waitingSince = 0;
  private waitingOn: AdaptiveLimit | undefined;
  private jobsAreSlow = false;

  constructor(
    process: VirtualProcess,
    goal: (() => boolean) | Background,
    resolve: () => void,
    reject: (error: unknown) => void,
  ) {
    this.process = process;
    this.timeouts = process.host.timeouts;
    this.isDone = typeof goal === 'function' ? goal : undefined;
    this.background = typeof goal === 'function' ? undefined : goal;
    this.began = process.clock.elapsed;
    this.horizon = this.isDone ? Infinity : this.began + BACKGROUND.milliseconds;
    this.resolve = resolve;
    this.reject = reject;
  }

  readonly turn = (): void => {
    try {
      if (!this.proceed()) this.resolve();
    } catch (error) {
      this.reject(error);
    }
  };

  /** Returns whether there will be another turn. */
  private proceed(): boolean {
    const { loop, scheduler } = this.process;
    if (!this.process.alive || this.process.refusal) return false;
    if (this.isDone?.()) {
      this.endWait();
      this.timeouts.busy.sufficed(this.busyTime);
      this.timeouts.turns.sufficed(this.turns);
      this.timeouts.firings.sufficed(this.firings);
      return false;
    }
    if (loop.jobs === 0) this.jobsAreSlow = false;
    else if (!this.jobsAreSlow) {
      if (this.waited(this.timeouts.busy) < JOB_PRIORITY) return this.wait(POLL);
      this.jobsAreSlow = true;
    }
    if (!this.isWithinBounds()) return false;
    if (this.turns > 0 && loop.hasReadyWork && this.background?.stops?.()) return false;
    const ready = loop.takeReady(scheduler);
    if (ready) return this.run(ready);

    const { busy, idle } = this.timeouts;
    const first = loop.timers.first;
    const timer = first && first.due <= this.horizon && this.background?.mayFire(first) !== false ? first : undefined;
    const isBusy = loop.jobs > 0 || (this.isDone !== undefined && loop.hasOpenHandles);
    if (isBusy && !busy.isSpent(this.busyTime + this.waited(busy))) {
      // Beside real work that may never end, timers keep to real time.
      const delay = timer ? timer.due - this.process.clock.elapsed : Infinity;
      if (this.waited(busy) < delay) return this.wait(Math.min(delay - this.waited(busy), POLL));
    }
    if ((timer || this.isDone) && this.process.siblings?.awaitChange(timer?.due ?? Infinity)) {
      real.setImmediate(this.turn);
      return true;
    }
    if (timer) return this.run(scheduler?.takeArrival() ?? loop.takeTimer(timer));
    if (!this.isDone) return false;
    return isBusy || idle.isSpent(this.waited(idle)) ? this.hang() : this.wait(idle.value - this.waited(idle));
  }

  private isWithinBounds(): boolean {
    if (this.isDone) {
      const { turns, firings } = this.timeouts;
      // Quick polling may need many firings to outwait a lock, so it is cut short later than slow retries are.
      const isEarly = this.process.clock.elapsed - this.began < LONG_WAIT && this.firings < QUICK_FIRINGS;
      return turns.isSpent(this.turns) || (!isEarly && firings.isSpent(this.firings)) ? this.hang() : true;
    }
    // A quick interval must not use up the turn of a debounced write.
    if (this.firings >= BACKGROUND.firings) this.process.loop.timers.dropIntervals();
    return this.firings < 2 * BACKGROUND.firings && this.turns < BACKGROUND.turns;
  }

  private hang(): false {
    this.process.end({ status: 'hung' });
    return false;
  }

  private run(task: LoopTask): true {
    this.endWait();
    this.turns++;
    if (task instanceof Timeout) this.firings++;
    this.process.run(task);
    real.setImmediate(this.turn);
    return true;
  }

  /** Real milliseconds since the wait of this kind began. */
  private waited(limit: AdaptiveLimit): number {
    if (this.waitingOn !== limit) {
      this.endWait();
      this.waitingOn = limit;
      this.waitingSince = real.now();
    }
    return real.now() - this.waitingSince;
  }

  private endWait(): void {
    if (!this.waitingOn) return;
    const waited = real.now() - this.waitingSince;
    if (this.waitingOn === this.timeouts.busy) this.busyTime += waited;
    else this.waitingOn.sufficed(waited);
    this.waitingOn = undefined;
  }

  /** Sleeps until something happens, or for so many real milliseconds. */
  private wait(milliseconds: number): true {
    const { loop } = this.process;
    const wake = (): void => {
      loop.wake = undefined;
      real.clearTimeout(alarm);
      outsideBoot(() => real.setImmediate(this.turn));
    };
    const alarm = real.setTimeout(wake, Math.max(1, milliseconds));
    loop.wake = wake;
    return true;
  }
}

/** Runs the boot until `isDone`, or until it ends. */
export function drive(process: VirtualProcess, isDone: () => boolean): Promise<void> {
  return runUntil(process, isDone);
}

/** Runs a bounded share of the background work: about a minute's. */
export function runBackground(process: VirtualProcess, mayFire: Background['mayFire'] = () => true): Promise<void> {
  return runUntil(process, { mayFire });
}

/** Runs calls and immediates until none is left. No time passes. */
export function runReady(process: VirtualProcess, stops?: Background['stops']): Promise<void> {
  return runUntil(process, { mayFire: () => false, stops });
}

function runUntil(process: VirtualProcess, goal: (() => boolean) | Background): Promise<void> {
  return new Promise((resolve, reject) => {
    real.setImmediate(new Driver(process, goal, resolve, reject).turn);
  });
}
