import { setImmediate } from 'node:timers/promises';

const BREATH_EVERY = 100;
/** However busy the machine, a forgiving pace runs at most this much slower than the clock. */
const MOST_SLOWDOWN = 3;

/** Keeps time for a search, and lets the event loop turn so that signals and progress get through. */
export class Pace {
  readonly #started = performance.now();
  readonly #usage: NodeJS.CpuUsage | undefined;
  readonly #onBreath: (() => void) | undefined;
  #nextBreath = this.#started + BREATH_EVERY;
  /** Milliseconds, up to the last breath, that do not count. */
  #forgiven = 0;

  /** A forgiving pace leaves out the time that other processes took, so that load does not change a report. */
  constructor(isForgiving = false, onBreath?: () => void) {
    this.#usage = isForgiving ? process.cpuUsage() : undefined;
    this.#onBreath = onBreath;
  }

  get seconds(): number {
    const now = performance.now();
    this.#forgive(now);
    return this.#secondsAt(now);
  }

  /** Gives `decide`'s answer, now and then after a turn of the event loop. */
  check(decide: (seconds: number) => boolean): boolean | Promise<boolean> {
    const now = performance.now();
    if (now < this.#nextBreath) return decide(this.#secondsAt(now));
    this.#nextBreath = now + BREATH_EVERY;
    this.#onBreath?.();
    return setImmediate().then(() => decide(this.seconds));
  }

  #secondsAt(now: number): number {
    return (now - this.#started - this.#forgiven) / 1000;
  }

  #forgive(now: number): void {
    if (!this.#usage) return;
    const elapsed = now - this.#started;
    const { user, system } = process.cpuUsage(this.#usage);
    this.#forgiven = Math.max(0, elapsed - Math.max((user + system) / 1000, elapsed / MOST_SLOWDOWN));
  }
}

/** A budget that the user gave is by the clock, and a native program's time is spent in other processes. */
export function paceOf(
  { strict }: { strict: boolean },
  { budget }: { budget: number | undefined },
  onBreath?: () => void,
): Pace {
  return new Pace(strict && budget === undefined, onBreath);
}
