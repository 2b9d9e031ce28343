import { setImmediate } from 'node:timers/promises';

const BREATH_EVERY = 100;

/** Keeps real time for a search, and lets the event loop turn so that signals and progress get through. */
export class Pace {
  readonly #started = performance.now();
  readonly #onBreath: (() => void) | undefined;
  #nextBreath = this.#started + BREATH_EVERY;

  constructor(onBreath?: () => void) {
    this.#onBreath = onBreath;
  }

  get seconds(): number {
    return (performance.now() - this.#started) / 1000;
  }

  /** Gives `decide`'s answer, now and then after a turn of the event loop. */
  check(decide: (seconds: number) => boolean): boolean | Promise<boolean> {
    const now = performance.now();
    if (now < this.#nextBreath) return decide((now - this.#started) / 1000);
    this.#nextBreath = now + BREATH_EVERY;
    this.#onBreath?.();
    return setImmediate().then(() => decide(this.seconds));
  }
}
