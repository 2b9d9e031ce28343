import type { Expectations } from './expectations.ts';
import type { FindingKind, Promised } from './scenario.ts';
import type { Sequence } from './sequence.ts';
import { copyOf, type State } from './state.ts';

const MOST_EARLIER_MATCHES = 4;
const MOST_REPEATS_TRIED = 120;

/** The states that one recovery may show. Once made, it answers `shown` without running anything. */
export class Oracle {
  /** What the durable promise allows, the longest sequence first. */
  readonly sequences: readonly Sequence[];
  readonly #expectations: Expectations;
  readonly #promise: Promised;
  readonly #acceptsEarlier: boolean;
  /** A custom promise may accept an earlier state, and the history then goes on from that. */
  readonly #knowsEarlier: boolean;
  readonly #merged: readonly Sequence[];
  readonly #allowed = new Map<string, { state: State; sequences: Sequence[] }>();
  #earlier: { byKey: Map<string, Sequence[]>; straight: Sequence } | undefined;
  #states: readonly State[] | undefined;
  #recognise: ((state: State) => State | undefined) | undefined;
  #repeats: Set<string> | undefined;

  private constructor(expectations: Expectations, promise: Promised, terms: Terms) {
    this.#expectations = expectations;
    this.#promise = promise;
    this.#acceptsEarlier = promise === 'atomic' || terms.weak;
    this.#knowsEarlier = this.#acceptsEarlier || (typeof promise === 'function' && terms.goesOn === true);
    this.#merged = terms.merged ?? [];
    this.sequences = terms.sequences.toSorted((a, b) => b.length - a.length);
  }

  static async of(expectations: Expectations, promise: Promised, terms: Terms): Promise<Oracle> {
    const oracle = new Oracle(expectations, promise, terms);
    for (const sequence of oracle.sequences) {
      const state = await expectations.after(sequence);
      const same = state && oracle.#allowed.get(state.key);
      if (same) same.sequences.push(sequence);
      else if (state) oracle.#allowed.set(state.key, { state, sequences: [sequence] });
    }
    // A changed byte may be in a stamp, and a custom promise judges for itself.
    if (!terms.corrupt && typeof promise !== 'function')
      oracle.#recognise = await expectations.stamps?.recogniser(oracle.sequences);
    if (oracle.#knowsEarlier) await oracle.#learnEarlier();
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
    if (!this.#knowsEarlier) return allowed;
    return [...new Set([...allowed, ...this.#earlierWith(key)])];
  }

  /** A promise only when the scenario's own function gives one. */
  accepts(state: State): boolean | Promise<boolean> {
    if (typeof this.#promise !== 'function') return this.#allowed.has(state.key) || this.shown(state).length > 0;
    if (this.#acceptsEarlier && this.shown(state).length > 0) return true;
    // A function that throws, as an assertion does, rejects the state.
    try {
      const accepted = this.#promise(
        copyOf(state.value),
        this.states.map(({ value }) => copyOf(value)),
      );
      return accepted instanceof Promise ? accepted.catch(() => false) : accepted;
    } catch {
      return false;
    }
  }

  /** What is wrong with a state that is not accepted. */
  async kindOf(state: State): Promise<FindingKind> {
    if (this.#allowed.has(state.key)) return 'partial';
    await this.#learnEarlier();
    if (this.#earlierWith(this.#keyOf(state)).length > 0) return 'lost';
    return (this.#repeats ??= await this.#statesWithRepeats()).has(state.key) ? 'duplicated' : 'partial';
  }

  #keyOf(state: State): string {
    return ((!this.#allowed.has(state.key) && this.#recognise?.(state)) || state).key;
  }

  #earlierWith(key: string): Sequence[] {
    const { byKey, straight } = this.#earlier!;
    const found = [...(byKey.get(key) ?? [])];
    const same = this.#expectations.straightWith(key);
    let end = 0;
    for (let step = 2 ** Math.floor(Math.log2(same.length || 1)); step >= 1; step /= 2) {
      if ((same[end + step - 1]?.length ?? Infinity) <= straight.length) end += step;
    }
    return found.concat(same.slice(Math.max(0, end - MOST_EARLIER_MATCHES), end).reverse());
  }

  /** Straight beginnings are indexed once for the whole workload, so that long histories stay linear. */
  async #learnEarlier(): Promise<void> {
    if (this.#earlier) return;
    const byKey = new Map<string, Sequence[]>();
    const visited = new Set<Sequence>();
    let straight = this.#expectations.empty;
    for (const sequence of [...this.sequences, ...this.#merged]) {
      if (sequence.straightPart.length > straight.length) straight = sequence.straightPart;
      for (let step = sequence; !step.isStraight && !visited.has(step); step = step.parent!) {
        visited.add(step);
        const key = (await this.#expectations.after(step))?.key;
        if (key !== undefined) byKey.set(key, [...(byKey.get(key) ?? []), step]);
      }
    }
    await this.#expectations.indexStraight(straight.length);
    this.#earlier = { byKey, straight };
  }

  async #statesWithRepeats(): Promise<Set<string>> {
    const keys = new Set<string>();
    const share = Math.max(8, Math.floor(MOST_REPEATS_TRIED / this.sequences.length));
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

export interface Terms {
  readonly sequences: readonly Sequence[];
  readonly merged?: readonly Sequence[];
  /** After a lost flush or corruption an earlier whole state is right under any promise. */
  readonly weak: boolean;
  readonly corrupt?: boolean;
  /** Whether operations may follow the recovery. */
  readonly goesOn?: boolean;
}

/** The sequence with a stretch of it applied twice, at once or at the end: recent and whole stretches first. */
function* withRepeats(sequence: Sequence): Generator<Sequence> {
  const steps = sequence.steps();
  const append = (from: Sequence, more: Sequence[]): Sequence =>
    more.reduce((longer, step) => longer.plus(step.operation, step.boot), from);
  if (steps.length > 1) yield append(sequence, steps);
  for (let start = steps.length - 1; start >= 0; start--) {
    for (let end = steps.length; end > start; end--) {
      const stretch = steps.slice(start, end);
      yield append(steps[end - 1]!, [...stretch, ...steps.slice(end)]);
      if (end < steps.length) yield append(sequence, stretch);
    }
  }
}
