/**
 * A follow-up touches leftovers that recovery never looked at, such as a temporary file. What became of those is still
 * open. This gives the ways to settle it: six in which all leftovers are alike, and then every mix, if those are few.
 */
import type { Choose, Topic } from '../../faults/choose.ts';

const kept: Choose = () => 0;
const lost: Choose = (options, topic) =>
  topic === 'corruption' || topic === 'fill' || topic === 'pid' ? 0 : options - 1;
const torn: Choose = (options, topic) => (topic === 'removed' || topic === 'size' ? Math.floor(options / 2) : 0);
const empty: Choose = (options, topic) => (topic === 'added' || topic === 'removed' ? 0 : lost(options, topic));
const blank: Choose = (options, topic) => (topic === 'data' ? options - 1 : 0);
const pidsReused: Choose = (_, topic) => Number(topic === 'pid');

export const ALL_ALIKE: readonly Choose[] = [kept, lost, torn, empty, blank, pidsReused];

/** Counts through the mixes, as an odometer does. Each must have been used before the next is asked for. */
export class Mixes {
  #picks: number[] = [];
  #arities: number[] = [];
  #topics: Topic[] = [];
  #prefix: readonly number[] = [];

  readonly choose: Choose = (options, topic) => {
    if (topic === 'pid') return 0;
    const pick = Math.min(this.#prefix[this.#picks.length] ?? 0, options - 1);
    this.#picks.push(pick);
    this.#arities.push(options);
    this.#topics.push(topic);
    return pick;
  };

  /** How many mixes there would be if all looked like the one that was used last. */
  get estimate(): number {
    return this.#arities.reduce((product, options) => product * options, 1);
  }

  /** Whether the follow-up read bytes of the last mix. Most only remove or replace what they find. */
  get wasRead(): boolean {
    return this.#topics.some((topic) => topic === 'data' || topic === 'fill');
  }

  /** Returns whether there is another. */
  advance(): boolean {
    const place = this.#picks.findLastIndex((pick, at) => pick + 1 < (this.#arities[at] ?? 0));
    this.#prefix = [...this.#picks.slice(0, place), (this.#picks[place] ?? 0) + 1];
    this.#picks = [];
    this.#arities = [];
    this.#topics = [];
    return place >= 0;
  }
}
