import type { Expectations } from './expectations.ts';
import { otherStamps, piecesOf } from './likeness.ts';
import type { Sequence } from './sequence.ts';
import type { State } from './state.ts';

const RECENT = 8;

interface Sample {
  readonly sequence: Sequence;
  readonly state: State;
  readonly twin: State;
  /** The states that came shortly before it. */
  readonly earlier: readonly State[];
}

/**
 * A learned state may hold times and random ids. A fault can shift those, by a retry's delay or by one more draw from a
 * pool, and the state is still right.
 */
export class Stamps {
  /** Whether a state has been taken for one with other stamps. */
  haveShifted = false;
  readonly #learned: Expectations;
  readonly #twins: Expectations;

  /** `twins` are learned at another time, and with other random values. */
  constructor(learned: Expectations, twins: Expectations) {
    this.#learned = learned;
    this.#twins = twins;
  }

  /** Gives, without running anything, the state of one of these sequences or their beginnings that a state stands for. */
  async recogniser(sequences: readonly Sequence[]): Promise<(seen: State) => State | undefined> {
    const samples: Sample[] = [];
    for (const sequence of new Set(sequences.flatMap(withRecent))) {
      const states: (State | undefined)[] = [];
      for (const step of withRecent(sequence)) states.push(await this.#learned.after(step));
      const [state, ...earlier] = states;
      const twin = state && (await this.#twins.after(sequence));
      if (twin) samples.push({ sequence, state, twin, earlier: earlier.filter((it) => it !== undefined) });
    }
    return (seen) => this.#recognise(seen, samples);
  }

  /** No state of other operations may fit as well. The stamps must be new, since an old one may be half of a lost write. */
  #recognise(seen: State, samples: readonly Sample[]): State | undefined {
    if (samples.some(({ state }) => state.key === seen.key)) return undefined;
    const fits = samples.flatMap((sample) => {
      const stamps = otherStamps(pieces(seen), pieces(sample.state), pieces(sample.twin));
      return stamps ? [{ ...sample, stamps: new Set(stamps) }] : [];
    });
    const fit = fits[0];
    if (!fit) return undefined;
    const isRival = ({ state, sequence }: Sample): boolean =>
      state.key !== fit.state.key && sequence.members !== fit.sequence.members;
    if (fits.some(isRival) || fit.earlier.some((state) => pieces(state).some((it) => fit.stamps.has(it))))
      return undefined;
    this.haveShifted = true;
    return fit.state;
  }
}

const known = new WeakMap<State, string[]>();

function pieces(state: State): string[] {
  if (!known.has(state)) known.set(state, piecesOf(state.value));
  return known.get(state)!;
}

/** A sequence, and its longest beginnings. */
function withRecent(sequence: Sequence): Sequence[] {
  const recent = [sequence];
  for (let step = sequence.parent; step && recent.length < RECENT; step = step.parent) recent.push(step);
  return recent;
}
