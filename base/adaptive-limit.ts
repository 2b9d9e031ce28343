/**
 * Nothing tells a step that hangs from one that is slow, except a limit. The limit starts generous. Where one step
 * hangs many will, so after the first it is lowered, but it keeps well above what the steps that ended have needed.
 */

/** A limit is `times` the most that a step has needed, held between `least` and `most`. */
export interface LimitRule {
  readonly least: number;
  readonly most?: number | undefined;
  readonly times?: number;
}

/** How much of one thing, such as milliseconds or turns, a step may use before it counts as hung. */
export class AdaptiveLimit {
  readonly #lowered: LimitRule;
  #rule: LimitRule;
  #longest = 0;

  constructor(initial: LimitRule, lowered: LimitRule) {
    this.#rule = initial;
    this.#lowered = lowered;
  }

  get value(): number {
    const { least, most = Infinity, times = 10 } = this.#rule;
    return Math.min(most, Math.max(least, times * this.#longest));
  }

  /** A step ended, having used this much. */
  sufficed(used: number): void {
    if (used > this.#longest) this.#longest = used;
  }

  /** A step hung. */
  lower(): void {
    this.#rule = this.#lowered;
  }

  /** Whether `used` is a hang, which lowers the limit. */
  isSpent(used: number): boolean {
    if (used < this.value) return false;
    this.lower();
    return true;
  }
}
