import { AdaptiveLimit } from '../../base/adaptive-limit.ts';
import { longestStall } from './heartbeat.ts';

export type Circumstance = 'faultFree' | 'afterFault';

/** For how many milliseconds a subject may keep the event loop waiting. */
export class SpinLimits {
  readonly #limits: Readonly<Record<Circumstance, AdaptiveLimit>>;

  /** `timeout` is in seconds. */
  constructor(timeout: number | undefined) {
    const most = timeout && Math.ceil(timeout * 1000);
    const limit = (initial: number, lowered: number): AdaptiveLimit =>
      new AdaptiveLimit({ least: most ?? initial, most }, { least: lowered, most });
    // A step with no fault may be the first to compile something large.
    this.#limits = { faultFree: limit(20_000, 1000), afterFault: limit(5000, 250) };
  }

  get least(): number {
    return Math.min(this.of('afterFault'), this.of('faultFree'));
  }

  of(circumstance: Circumstance): number {
    this.#noteStalls();
    return this.#limits[circumstance].value;
  }

  lower(circumstance: Circumstance): void {
    this.#noteStalls();
    this.#limits[circumstance].lower();
  }

  #noteStalls(): void {
    for (const limit of Object.values(this.#limits)) limit.sufficed(longestStall());
  }
}
