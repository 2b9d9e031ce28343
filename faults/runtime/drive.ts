import { outsideBoot } from './context.ts';
import type { Allowance, Patience } from './patience.ts';
import { real } from './real.ts';
import { type Task, Timeout } from './timer.ts';
import type { VirtualProcess } from './virtual-process.ts';

/** Real milliseconds for which a job holds everything else up. Past that it may be waiting for the rest. */
const JOB_PRIORITY = 2000;
const BACKGROUND = { milliseconds: 60_000, firings: 32, turns: 20_000 };

/** Runs a boot's pending work, one piece in each turn of the real event loop, so that microtasks drain in between. */
class Driver {
  private readonly process: VirtualProcess;
  private readonly patience: Patience;
  /** Nothing for background work, which goes on until there is none. */
  private readonly isDone: (() => boolean) | undefined;
  private readonly horizon: number;
  private readonly resolve: () => void;
  private readonly reject: (error: unknown) => void;
  private turns = 0;
  private firings = 0;
  private waitingSince: number | undefined;
  private waitingOn: Allowance | undefined;
  private jobsAreSlow = false;

  constructor(
    process: VirtualProcess,
    isDone: (() => boolean) | undefined,
    resolve: () => void,
    reject: (error: unknown) => void,
  ) {
    this.process = process;
    this.patience = process.host.patience;
    this.isDone = isDone;
    this.horizon = isDone ? Infinity : process.clock.elapsed + BACKGROUND.milliseconds;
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
    const { loop } = this.process;
    if (!this.process.alive || this.process.refusal) return false;
    if (this.isDone?.()) {
      this.endWait();
      this.patience.turns.sufficed(this.turns);
      this.patience.firings.sufficed(this.firings);
      return false;
    }
    if (loop.jobs === 0) this.jobsAreSlow = false;
    else if (!this.jobsAreSlow) {
      if (this.waited() < JOB_PRIORITY) return this.wait(JOB_PRIORITY, this.patience.busy);
      this.jobsAreSlow = true;
    }
    if (!this.isWithinBounds()) return false;
    const ready = loop.takeReady();
    if (ready) return this.run(ready);

    const timer = loop.timers.first;
    const busy = loop.jobs > 0 || (loop.handles > 0 && this.isDone !== undefined);
    if (timer && timer.due <= this.horizon) {
      const delay = timer.due - this.process.clock.elapsed;
      if (busy && this.waited() < delay) return this.waitOrHang(this.patience.busy, delay);
      return this.run(loop.takeTimer(timer));
    }
    if (busy) return this.waitOrHang(this.patience.busy, Infinity);
    return this.isDone !== undefined && this.waitOrHang(this.patience.idle, Infinity);
  }

  private isWithinBounds(): boolean {
    if (this.isDone) {
      const hung = this.patience.turns.isSpent(this.turns) || this.patience.firings.isSpent(this.firings);
      if (hung) this.process.end({ status: 'hung' });
      return !hung;
    }
    // A quick interval must not use up the turn of a debounced write.
    if (this.firings >= BACKGROUND.firings) this.process.loop.timers.dropIntervals();
    return this.firings < 2 * BACKGROUND.firings && this.turns < BACKGROUND.turns;
  }

  private run(task: Task): true {
    this.endWait();
    this.turns++;
    if (task instanceof Timeout) this.firings++;
    this.process.run(task);
    real.setImmediate(this.turn);
    return true;
  }

  private waited(): number {
    const now = real.now();
    return now - (this.waitingSince ??= now);
  }

  private endWait(): void {
    if (this.waitingSince === undefined) return;
    this.waitingOn?.sufficed(this.waited());
    this.waitingSince = this.waitingOn = undefined;
  }

  private waitOrHang(allowance: Allowance, until: number): boolean {
    if (this.waitingOn && this.waitingOn !== allowance) this.endWait();
    if (!allowance.isSpent(this.waited())) return this.wait(Math.min(until, allowance.limit), allowance);
    if (this.isDone) this.process.end({ status: 'hung' });
    return false;
  }

  /** Sleeps until something happens, or until the wait has lasted `until` real milliseconds in all. */
  private wait(until: number, allowance: Allowance): true {
    const { loop } = this.process;
    const wake = (): void => {
      loop.wake = undefined;
      real.clearTimeout(alarm);
      outsideBoot(() => real.setImmediate(this.turn));
    };
    const alarm = real.setTimeout(wake, Math.ceil(until - this.waited()));
    this.waitingOn = allowance;
    loop.wake = wake;
    return true;
  }
}

/** Runs the boot until `isDone`, or until it ends. Without `isDone`, runs a bounded share of its background work. */
export function drive(process: VirtualProcess, isDone?: () => boolean): Promise<void> {
  return new Promise((resolve, reject) => {
    real.setImmediate(new Driver(process, isDone, resolve, reject).turn);
  });
}
