/**
 * The state that each order of a workload's operations should give. It comes from the scenario's model, or is learned
 * from a run with no fault. Either way it is derived once, and only for the orders that some history asks about.
 */
import { CannotCheck } from '../base/cannot-check.ts';
import { present } from '../base/invariant.ts';
import { append } from '../base/lists.ts';
import type { Model } from './scenario.ts';
import { Sequence } from './sequence.ts';
import { copyOf, inspectedStateOf, type State } from './state.ts';
import type { VolatileValues } from './volatile-values.ts';
import { isNativeError } from 'node:util/types';

/** The state after a sequence, or nothing if the sequence cannot happen because one of its operations throws. */
export type Derive = (sequence: Sequence, known: Expectations) => Promise<State | undefined>;

/** Tells apart sequences with the same state but other futures. A given model has none, since its state is all there is. */
export type Lookahead = (sequence: Sequence) => Promise<string>;

const SAMPLES_PER_LENGTH = 4;

export class Expectations {
  readonly empty: Sequence = new Sequence();
  /** Set if states hold times or random values, and so depend on which boot applied an operation. */
  volatile: VolatileValues | undefined;
  /** Whether sequences with one state were taken for equivalent without a look at their futures. */
  hasMergedOnTrust = false;
  readonly #derive: Derive;
  readonly #lookahead: Lookahead | undefined;
  readonly #futures = new Map<Sequence, string>();
  /** By length: how many groups of sequences with one state had their futures compared. */
  readonly #sampled: number[] = [];
  #hidesState = false;
  readonly #states = new Map<Sequence, State | undefined>();
  readonly #straightByKey = new Map<string, [Sequence, ...Sequence[]]>();
  #indexed: Sequence | undefined;

  constructor(derive: Derive, lookahead?: Lookahead) {
    this.#derive = derive;
    this.#lookahead = lookahead;
  }

  extend(sequence: Sequence, operation: number, boot: number): Sequence {
    return sequence.plus(operation, this.volatile ? boot : 1);
  }

  /** The workload's first operations, in order. */
  straight(length: number): Sequence {
    let sequence = this.empty;
    while (sequence.length < length) sequence = sequence.plus(sequence.length, 1);
    return sequence;
  }

  knows(sequence: Sequence): boolean {
    return this.#states.has(sequence);
  }

  /** Notes a state that was found on the way to another. */
  learn(sequence: Sequence, state: State): void {
    this.#states.set(sequence, state);
  }

  async after(sequence: Sequence): Promise<State | undefined> {
    if (!this.#states.has(sequence)) this.#states.set(sequence, await this.#derive(sequence, this));
    return this.#states.get(sequence);
  }

  /** A straight sequence always has a state: deriving it refuses a subject or a model that fails on it. */
  async afterStraight(sequence: Sequence): Promise<State> {
    return present(await this.after(sequence), 'a straight sequence has a state');
  }

  /**
   * Of sequences with the same state, one for each future. A future costs a run, so until two have differed only a few
   * groups are sampled.
   */
  async distinct([first, ...others]: readonly [Sequence, ...Sequence[]]): Promise<Sequence[]> {
    const last = others.at(-1) ?? first;
    if (first === last || !this.#lookahead) return [first];
    const sampled = this.#sampled[first.length] ?? 0;
    if (!this.#hidesState && sampled < SAMPLES_PER_LENGTH) {
      this.#sampled[first.length] = sampled + 1;
      this.#hidesState = (await this.#futureOf(first)) !== (await this.#futureOf(last));
    }
    if (!this.#hidesState) {
      this.hasMergedOnTrust ||= sampled >= SAMPLES_PER_LENGTH || others.length > 1;
      return [first];
    }
    const byFuture = new Map<string, Sequence>();
    for (const sequence of [first, ...others]) {
      const future = await this.#futureOf(sequence);
      if (!byFuture.has(future)) byFuture.set(future, sequence);
    }
    return [...byFuture.values()];
  }

  async #futureOf(sequence: Sequence): Promise<string> {
    const future = this.#futures.get(sequence) ?? (await this.#lookahead?.(sequence)) ?? '';
    this.#futures.set(sequence, future);
    return future;
  }

  /** Makes `straightWith` complete up to this length. */
  async indexStraight(length: number): Promise<void> {
    while ((this.#indexed?.length ?? -1) < length) {
      const next = this.#indexed?.plus(this.#indexed.length, 1) ?? this.empty;
      const state = await this.after(next);
      if (state) append(this.#straightByKey, state.key, next);
      this.#indexed = next;
    }
  }

  /** The straight sequences that give a state, the shortest first. */
  straightWith(key: string): readonly Sequence[] {
    return this.#straightByKey.get(key) ?? [];
  }
}

export function fromModel(model: Model<unknown, unknown>, operations: readonly unknown[]): Derive {
  return async (sequence, known) => {
    if (!sequence.parent) return inspectedStateOf(model.initial);
    // Oldest first, so that a long sequence does not recurse.
    if (!known.knows(sequence.parent)) for (const step of sequence.parent.steps()) await known.after(step);
    const before = await known.after(sequence.parent);
    if (!before) return undefined;
    let value: unknown;
    try {
      value = await model.step(copyOf(before.value), copyOf(operations[sequence.operation]));
    } catch (error) {
      if (sequence.isStraight) throw modelFailed(`model.step threw on operation ${sequence.length}`, error);
      return undefined;
    }
    const state = inspectedStateOf(value);
    if (value === before.value && state.key !== before.key)
      throw modelFailed('model.step changed a class instance in place');
    return state;
  };
}

function modelFailed(what: string, cause?: unknown): CannotCheck {
  const detail = isNativeError(cause) ? `: ${cause.message}` : '.';
  return new CannotCheck(what + detail, 'Have `step` return the next state.', { cause });
}
