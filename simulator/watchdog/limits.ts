import { longestStall } from './guard.ts';

/** Milliseconds. A step with no fault may be the first to compile something large. */
const LIMITS = { faultFree: 20_000, afterFault: 5000 };
/** Where one state spins, many do. These hold after the first. */
const LOWERED_LIMITS = { faultFree: 1000, afterFault: 250 };
const TIMES_THE_LONGEST = 10;

export type Circumstance = keyof typeof LIMITS;

/** For how many milliseconds a subject may keep the event loop waiting. */
export class Limits {
  readonly #given: number | undefined;
  readonly #lowered = new Set<Circumstance>();
  #longest = 0;

  constructor(timeout: number | undefined) {
    this.#given = timeout && Math.ceil(timeout * 1000);
  }

  get least(): number {
    return Math.min(this.of('afterFault'), this.of('faultFree'));
  }

  of(circumstance: Circumstance): number {
    const scaled = TIMES_THE_LONGEST * Math.max(this.#longest, longestStall());
    if (!this.#lowered.has(circumstance)) return this.#given ?? Math.max(LIMITS[circumstance], scaled);
    return Math.min(this.#given ?? Infinity, Math.max(LOWERED_LIMITS[circumstance], scaled));
  }

  lower(circumstance: Circumstance): void {
    this.#lowered.add(circumstance);
    this.#longest = Math.max(this.#longest, longestStall());
  }
}
