import type { Stamps } from './stamps.ts';
import type { Model } from './scenario.ts';
import { Sequence } from './sequence.ts';
import { copyOf, stateOf, type State } from './state.ts';

/** The state after a sequence, or nothing if the sequence cannot happen because one of its operations throws. */
export type Derive = (sequence: Sequence, known: Expectations) => Promise<State | undefined>;

/** Tells apart sequences with the same state but other futures. A given model has none, since its state is all there is. */
type Outlook = (sequence: Sequence) => Promise<string>;

const SAMPLES_PER_LENGTH = 4;

/** The expected state of each sequence of one workload, derived once. */
export class Expectations {
  readonly empty: Sequence = new Sequence();
  /** Set if states hold times or random values, and so depend on which boot applied an operation. */
  stamps: Stamps | undefined;
  readonly #derive: Derive;
  readonly #outlook: Outlook | undefined;
  readonly #outlooks = new Map<Sequence, string>();
  /** By length: how many sets of twins were sampled. */
  readonly #sampled: number[] = [];
  #hidesState = false;
  readonly #states = new Map<Sequence, State | undefined>();
  readonly #straightByKey = new Map<string, Sequence[]>();
  #indexed: Sequence | undefined;

  constructor(derive: Derive, outlook?: Outlook) {
    this.#derive = derive;
    this.#outlook = outlook;
  }

  extend(sequence: Sequence, operation: number, boot: number): Sequence {
    return sequence.plus(operation, this.stamps ? boot : 1);
  }

  knows(sequence: Sequence): boolean {
    return this.#states.has(sequence);
  }

  async after(sequence: Sequence): Promise<State | undefined> {
    if (!this.#states.has(sequence)) this.#states.set(sequence, await this.#derive(sequence, this));
    return this.#states.get(sequence);
  }

  /** One of the twins for each outlook. An outlook costs a run, so until two have differed only a few are sampled. */
  async distinct(twins: readonly Sequence[]): Promise<Sequence[]> {
    const [first, last] = [twins[0]!, twins.at(-1)!];
    if (first === last || !this.#outlook) return [first];
    const sampled = this.#sampled[first.length] ?? 0;
    if (!this.#hidesState && sampled < SAMPLES_PER_LENGTH) {
      this.#sampled[first.length] = sampled + 1;
      this.#hidesState = (await this.#outlookOf(first)) !== (await this.#outlookOf(last));
    }
    if (!this.#hidesState) return [first];
    const byOutlook = new Map<string, Sequence>();
    for (const twin of twins) {
      const outlook = await this.#outlookOf(twin);
      if (!byOutlook.has(outlook)) byOutlook.set(outlook, twin);
    }
    return [...byOutlook.values()];
  }

  async #outlookOf(sequence: Sequence): Promise<string> {
    if (!this.#outlooks.has(sequence)) this.#outlooks.set(sequence, await this.#outlook!(sequence));
    return this.#outlooks.get(sequence)!;
  }

  /** Makes `straightWith` complete up to this length. */
  async indexStraight(length: number): Promise<void> {
    while ((this.#indexed?.length ?? -1) < length) {
      const next = this.#indexed?.plus(this.#indexed.length, 1) ?? this.empty;
      const key = (await this.after(next))?.key;
      const same = key === undefined ? [] : this.#straightByKey.get(key);
      if (same) same.push(next);
      else this.#straightByKey.set(key!, [next]);
      this.#indexed = next;
    }
  }

  /** The straight sequences that give a state, the shortest first. */
  straightWith(key: string): readonly Sequence[] {
    return this.#straightByKey.get(key) ?? [];
  }
}

/** The model's `step` failed on the workload as given. */
export class ModelFailed extends Error {}

export function fromModel(model: Model<unknown, unknown>, operations: readonly unknown[]): Derive {
  return async (sequence, known) => {
    if (!sequence.parent) return stateOf(model.initial);
    // Oldest first, so that a long sequence does not recurse.
    if (!known.knows(sequence.parent)) for (const step of sequence.parent.steps()) await known.after(step);
    const before = await known.after(sequence.parent);
    let value: unknown;
    try {
      if (!before) return undefined;
      value = await model.step(copyOf(before.value), copyOf(operations[sequence.operation]));
    } catch (error) {
      if (sequence.isStraight)
        throw new ModelFailed(`model.step threw on operation ${sequence.length}`, { cause: error });
      return undefined;
    }
    const state = stateOf(value);
    if (value === before.value && state.key !== before.key)
      throw new ModelFailed('model.step changed a class instance in place');
    return state;
  };
}
