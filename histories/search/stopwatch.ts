import { setImmediate } from 'node:timers/promises';

const YIELD_EVERY = 100;
/** However busy the machine, a stopwatch that discounts load runs at most this much slower than the clock. */
const MOST_SLOWDOWN = 3;

/** Keeps time for a search, and lets the event loop turn so that signals and progress get through. */
export class Stopwatch {
  #started = performance.now();
  readonly #usage: NodeJS.CpuUsage | undefined;
  readonly #onYield: (() => void) | undefined;
  #nextYield = this.#started + YIELD_EVERY;
  /** Milliseconds, up to the last reading of `seconds`, that do not count. */
  #discount = 0;

  /** `discountsLoad` leaves out the time that other processes took, so that load does not change a report. */
  constructor(discountsLoad = false, onYield?: () => void) {
    this.#usage = discountsLoad ? process.cpuUsage() : undefined;
    this.#onYield = onYield;
  }

  /** A new one of the same kind, at zero. */
  restarted(): Stopwatch {
    return new Stopwatch(this.#usage !== undefined, this.#onYield);
  }

  get seconds(): number {
    const now = performance.now();
    if (this.#usage) {
      const elapsed = now - this.#started;
      const { user, system } = process.cpuUsage(this.#usage);
      this.#discount = Math.max(0, elapsed - Math.max((user + system) / 1000, elapsed / MOST_SLOWDOWN));
    }
    return this.#secondsAt(now);
  }

  /** Stands still during some work, which must not take this process's time. */
  async excluding<Result>(work: () => Promise<Result>): Promise<Result> {
    const began = performance.now();
    const result = await work();
    this.#started += performance.now() - began;
    return result;
  }

  /** Gives `decide`'s answer, now and then after a turn of the event loop. */
  check(decide: (seconds: number) => boolean): boolean | Promise<boolean> {
    const now = performance.now();
    if (now < this.#nextYield) return decide(this.#secondsAt(now));
    this.#nextYield = now + YIELD_EVERY;
    this.#onYield?.();
    return setImmediate().then(() => decide(this.seconds));
  }

  #secondsAt(now: number): number {
    return (now - this.#started - this.#discount) / 1000;
  }
}
