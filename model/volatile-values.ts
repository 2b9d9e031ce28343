/**
 * A learned state may hold times and random ids. A fault can shift those, by a retry's delay or by one more draw from a
 * pool, and the state is still right. To know which parts of a state are volatile, it is learned twice: the second
 * time, its twin, at another hour and with other random numbers.
 */
import type { Sequence } from './sequence.ts';
import type { State } from './state.ts';
import { replacedTokens, tokensOf } from './tokens.ts';

const RECENT = 8;

interface States {
  after(sequence: Sequence): Promise<State | undefined>;
}

interface Sample {
  readonly sequence: Sequence;
  readonly state: State;
  readonly twin: State;
  /** The states that came shortly before it. */
  readonly earlier: readonly State[];
}

/** Gives the expected state that a state stands for, if there is one. It runs nothing. */
export type Recogniser = (seen: State) => State | undefined;

export class VolatileValues {
  /** Whether a state has been taken for one with other volatile values. */
  haveShifted = false;
  readonly #learned: States;
  readonly #twins: States;
  readonly #processes: number;

  constructor(learned: States, twins: States, processes = 1) {
    this.#processes = processes;
    this.#learned = learned;
    this.#twins = twins;
  }

  /**
   * Recognises the states of these sequences, and of their longest beginnings. An id in the state of a `settled` sequence
   * was acknowledged just as it was learned, so another in its place is a regenerated one.
   */
  async recogniser(sequences: readonly Sequence[], settled: readonly Sequence[]): Promise<Recogniser> {
    // The sequences themselves come first: a beginning of one may have the same operations as another.
    const samples: Sample[] = [];
    for (const sequence of new Set([...sequences, ...sequences.flatMap(withRecent)])) {
      const states: (State | undefined)[] = [];
      for (const step of withRecent(sequence)) states.push(await this.#learned.after(step));
      const [state, ...earlier] = states;
      const twin = state && (await this.#twins.after(sequence));
      if (twin) samples.push({ sequence, state, twin, earlier: earlier.filter((it) => it !== undefined) });
    }
    const acknowledged = new Set<string>();
    for (const sequence of settled) {
      const state = await this.#learned.after(sequence);
      for (const token of state ? tokens(state) : []) acknowledged.add(token);
    }
    return (seen) => this.#recognise(seen, samples, acknowledged);
  }

  /** No state of other operations may fit as well. The values must be new, since an old one may be half of a lost write. */
  #recognise(seen: State, samples: readonly Sample[], acknowledged: ReadonlySet<string>): State | undefined {
    if (samples.some(({ state }) => state.key === seen.key)) return undefined;
    const fits = samples.flatMap((sample) => {
      const history = { acknowledged, earlier: sample.earlier.flatMap(tokens) };
      const values = replacedTokens(tokens(seen), tokens(sample.state), tokens(sample.twin), history, this.#processes);
      return values ? [{ ...sample, values: new Set(values) }] : [];
    });
    const fit = fits[0];
    if (!fit) return undefined;
    const isRival = ({ state, sequence }: Sample): boolean =>
      state.key !== fit.state.key && sequence.members !== fit.sequence.members;
    const holdsOldValue = (state: State): boolean => tokens(state).some((token) => fit.values.has(token));
    if (fits.some(isRival) || fit.earlier.some(holdsOldValue)) return undefined;
    this.haveShifted = true;
    return fit.state;
  }
}

const tokenized = new WeakMap<State, string[]>();

function tokens(state: State): string[] {
  const known = tokenized.get(state) ?? tokensOf(state.value);
  tokenized.set(state, known);
  return known;
}

/** A sequence, and its longest beginnings. */
function withRecent(sequence: Sequence): Sequence[] {
  const recent = [sequence];
  for (let step = sequence.parent; step && recent.length < RECENT; step = step.parent) recent.push(step);
  return recent;
}
