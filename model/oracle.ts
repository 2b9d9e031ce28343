/**
 * The states that one recovery may show, and what is wrong with any other. It is made from the linearizations at a
 * crash, their expected states and the contract. Once made, it answers `shown` without running anything.
 */
import { present } from '../base/invariant.ts';
import { append } from '../base/lists.ts';
import { holds, type Contract } from './contract.ts';
import type { Expectations } from './expectations.ts';
import type { FindingKind } from './scenario.ts';
import type { Sequence } from './sequence.ts';
import { copyOf, type State } from './state.ts';
import type { Recogniser } from './volatile-values.ts';

const MOST_EARLIER_MATCHES = 4;
const MOST_REPEATS_TRIED = 120;
const MOST_OPERATIONS_REPEATED = 4000;

export interface Terms {
  readonly sequences: readonly Sequence[];
  /** Further sequences whose beginnings count as earlier states. */
  readonly merged?: readonly Sequence[];
  /** After a lost flush or corruption an earlier whole state is right under any promise. */
  readonly deviceLied: boolean;
  readonly corrupt?: boolean;
  /** What was acknowledged in a run that was just like the learned one, and so drew the same random values. */
  readonly settled?: readonly Sequence[] | undefined;
  /** Whether no earlier state is right, under any promise. */
  readonly isFinal?: boolean;
  /** Whether operations may follow the recovery. */
  readonly goesOn?: boolean;
}

/** The beginnings of the allowed sequences. Straight ones are indexed once for the whole workload. */
interface Earlier {
  readonly byKey: ReadonlyMap<string, readonly Sequence[]>;
  readonly straightLength: number;
}

export class Oracle {
  /** What the durable promise allows, the longest sequence first. */
  readonly sequences: readonly Sequence[];
  readonly #expectations: Expectations;
  readonly #predicate: Contract['predicate'];
  readonly #acceptsEarlier: boolean;
  /** A predicate may accept an earlier state, and the history then goes on from that. */
  readonly #showsEarlier: boolean;
  readonly #merged: readonly Sequence[];
  readonly #allowed = new Map<string, { state: State; sequences: Sequence[] }>();
  #earlier: Earlier | undefined;
  #states: readonly State[] | undefined;
  #recognise: Recogniser | undefined;
  #repeats: Set<string> | undefined;

  private constructor(expectations: Expectations, { predicate, acceptsEarlier }: Contract, terms: Terms) {
    this.#expectations = expectations;
    this.#predicate = predicate;
    this.#acceptsEarlier = (acceptsEarlier && !terms.isFinal) || terms.deviceLied;
    this.#showsEarlier = this.#acceptsEarlier || (predicate !== undefined && terms.goesOn === true);
    this.#merged = terms.merged ?? [];
    this.sequences = terms.sequences.toSorted((a, b) => b.length - a.length);
  }

  static async of(expectations: Expectations, contract: Contract, terms: Terms): Promise<Oracle> {
    const oracle = new Oracle(expectations, contract, terms);
    for (const sequence of oracle.sequences) {
      const state = await expectations.after(sequence);
      const same = state && oracle.#allowed.get(state.key);
      if (same) same.sequences.push(sequence);
      else if (state) oracle.#allowed.set(state.key, { state, sequences: [sequence] });
    }
    // A changed byte may be in a volatile value, and a predicate judges for itself.
    if (!terms.corrupt && !contract.predicate)
      oracle.#recognise = await expectations.volatile?.recogniser(oracle.sequences, terms.settled ?? []);
    if (oracle.#showsEarlier) await oracle.#learnEarlier();
    return oracle;
  }

  /** The distinct states of `sequences`, the oldest first. Empty if none of them can happen. */
  get states(): readonly State[] {
    return (this.#states ??= Array.from(this.#allowed.values(), ({ state }) => state).reverse());
  }

  /** The accepted sequences that give this state, the likeliest first. */
  shown(state: State): readonly Sequence[] {
    const key = this.#keyOf(state);
    const allowed = this.#allowed.get(key)?.sequences ?? [];
    if (!this.#showsEarlier) return allowed;
    return [...new Set([...allowed, ...this.#earlierWith(key)])];
  }

  /** A promise only when the scenario's own function gives one. */
  accepts(state: State): boolean | Promise<boolean> {
    if (!this.#predicate) return this.#allowed.has(state.key) || this.shown(state).length > 0;
    if (this.#acceptsEarlier && this.shown(state).length > 0) return true;
    const allowed = this.states.map(({ value }) => copyOf(value));
    return holds(this.#predicate, copyOf(state.value), allowed);
  }

  /** Some of the sequences whose states are accepted, the longest first. */
  acceptedSequences(most: number): Sequence[] {
    const beginnings = this.#acceptsEarlier ? (this.sequences[0]?.steps().reverse() ?? []) : [];
    return [...new Set([...this.sequences, ...beginnings])].slice(0, most);
  }

  /** What is wrong with a state that is not accepted. */
  async kindOf(state: State): Promise<FindingKind> {
    if (this.#allowed.has(state.key)) return 'partial';
    await this.#learnEarlier();
    if (this.#earlierWith(this.#keyOf(state)).length > 0) return 'lost';
    this.#repeats ??= await this.#statesWithRepeats();
    return this.#repeats.has(state.key) ? 'duplicated' : 'partial';
  }

  #keyOf(state: State): string {
    if (this.#allowed.has(state.key)) return state.key;
    return (this.#recognise?.(state) ?? state).key;
  }

  #earlierWith(key: string): Sequence[] {
    const { byKey, straightLength } = present(this.#earlier, 'earlier states are learned before they are looked up');
    const straight = this.#expectations.straightWith(key);
    const end = countUpTo(straight, straightLength);
    return [...(byKey.get(key) ?? []), ...straight.slice(Math.max(0, end - MOST_EARLIER_MATCHES), end).reverse()];
  }

  async #learnEarlier(): Promise<void> {
    if (this.#earlier) return;
    const byKey = new Map<string, [Sequence, ...Sequence[]]>();
    const visited = new Set<Sequence>();
    let straightLength = 0;
    for (const sequence of [...this.sequences, ...this.#merged]) {
      straightLength = Math.max(straightLength, sequence.straightPart.length);
      for (let step = sequence; step.parent && !step.isStraight && !visited.has(step); step = step.parent) {
        visited.add(step);
        const state = await this.#expectations.after(step);
        if (state) append(byKey, state.key, step);
      }
    }
    await this.#expectations.indexStraight(straightLength);
    this.#earlier = { byKey, straightLength };
  }

  async #statesWithRepeats(): Promise<Set<string>> {
    const keys = new Set<string>();
    // With no model each costs a run of all its operations.
    const most = Math.min(MOST_REPEATS_TRIED, MOST_OPERATIONS_REPEATED / (this.sequences[0]?.length || 1));
    const share = Math.max(8, Math.floor(most / this.sequences.length));
    for (const sequence of this.sequences.slice(0, MOST_REPEATS_TRIED / 8)) {
      let tried = 0;
      for (const repeated of withRepeats(sequence)) {
        const state = await this.#expectations.after(repeated);
        if (state) keys.add(state.key);
        if (++tried === share) break;
      }
    }
    return keys;
  }
}

/** Of sequences that come the shortest first, how many are at most this long. */
function countUpTo(sequences: readonly Sequence[], length: number): number {
  let low = 0;
  let high = sequences.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((sequences[middle]?.length ?? Infinity) <= length) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** The sequence with a stretch of it applied twice, at once or at the end: recent and whole stretches first. */
function* withRepeats(sequence: Sequence): Generator<Sequence> {
  const steps = sequence.steps();
  const followedBy = (from: Sequence, more: Sequence[]): Sequence =>
    more.reduce((longer, step) => longer.plus(step.operation, step.boot), from);
  if (steps.length > 1) yield followedBy(sequence, steps);
  for (let start = steps.length - 1; start >= 0; start--) {
    for (let end = steps.length; end > start; end--) {
      const stretch = steps.slice(start, end);
      yield followedBy(present(stretch.at(-1), 'a stretch is not empty'), [...stretch, ...steps.slice(end)]);
      if (end < steps.length) yield followedBy(sequence, stretch);
    }
  }
}
