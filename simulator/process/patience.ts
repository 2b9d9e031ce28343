/** How much of one thing a step may use before it counts as hung. */
export class Allowance {
  private readonly full: number;
  private readonly least: number;
  private longest = 0;
  private exceeded = false;

  constructor(full: number, least: number) {
    this.full = full;
    this.least = least;
  }

  /** After the first hang, ten times the most that any step which did end has needed. */
  get limit(): number {
    return this.exceeded ? Math.min(this.full, Math.max(this.least, 10 * this.longest)) : this.full;
  }

  sufficed(used: number): void {
    if (used > this.longest) this.longest = used;
  }

  /** Whether `used` is a hang. */
  isSpent(used: number): boolean {
    if (used < this.limit) return false;
    this.exceeded = true;
    return true;
  }
}

/** What a machine has learned, over all its boots, about how long its subject's steps take. */
export class Patience {
  /** Real milliseconds with nothing pending. */
  readonly idle = new Allowance(2000, 10);
  /** Real milliseconds that one step spends waiting for real work. */
  readonly busy = new Allowance(60_000, 2000);
  readonly firings = new Allowance(100_000, 1000);
  readonly turns = new Allowance(2_000_000, 50_000);
}
