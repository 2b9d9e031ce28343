/** An order in which operations, named by their place in the workload, took effect. Equal sequences are one object. */
export class Sequence {
  readonly parent: Sequence | undefined;
  /** The last operation, and the boot that applied it. */
  readonly operation: number;
  readonly boot: number;
  readonly length: number;
  /** Whether this is simply the workload's first operations, in order, in the first boot. */
  readonly isStraight: boolean;
  /** Its longest straight beginning. */
  readonly straightPart: Sequence;
  /** The latest of its operations in the workload, or -1. */
  readonly highest: number;
  /** The operations below the highest that it lacks, ascending. */
  readonly #skipped: readonly number[];
  #next: Map<number, Sequence> | undefined;

  constructor(parent?: Sequence, operation = -1, boot = 1) {
    this.parent = parent;
    this.operation = operation;
    this.boot = boot;
    this.length = parent ? parent.length + 1 : 0;
    this.isStraight = !parent || (parent.isStraight && operation === parent.length && boot === 1);
    this.straightPart = parent && !this.isStraight ? parent.straightPart : this;
    const highest = parent ? parent.highest : -1;
    const skipped = parent ? parent.#skipped.filter((other) => other !== operation) : [];
    for (let other = highest + 1; other < operation; other++) skipped.push(other);
    this.highest = Math.max(highest, operation);
    this.#skipped = skipped;
  }

  plus(operation: number, boot: number): Sequence {
    const key = boot * 2 ** 24 + operation;
    const known = this.#next?.get(key);
    if (known) return known;
    const next = new Sequence(this, operation, boot);
    this.#next ??= new Map();
    this.#next.set(key, next);
    return next;
  }

  has(operation: number): boolean {
    return operation <= this.highest && !this.#skipped.includes(operation);
  }

  get firstLacking(): number {
    return this.#skipped[0] ?? this.highest + 1;
  }

  /** Equal for sequences of the same operations in any order. */
  get members(): string {
    return `${this.highest}-${this.#skipped.join()}`;
  }

  /** Each non-empty beginning, the shortest first. */
  steps(): Sequence[] {
    const steps: Sequence[] = [];
    for (let step = this as Sequence; step.parent; step = step.parent) steps.push(step);
    return steps.reverse();
  }
}
