/**
 * A follow-up touches leftovers that recovery never looked at, such as a temporary file. What became of those is still
 * open. This gives the ways to settle it: six in which all leftovers are alike, and then every mix, if those are few.
 */
import type { Choose, Topic } from '../../faults/choose.ts';
import type { CrashView } from '../../faults/crash/crash-view.ts';

const kept: Choose = () => 0;
const lost: Choose = (options, topic) =>
  topic === 'corruption' || topic === 'fill' || topic === 'pid' ? 0 : options - 1;
const torn: Choose = (options, topic) => (topic === 'removed' || topic === 'size' ? Math.floor(options / 2) : 0);
const empty: Choose = (options, topic) => (topic === 'added' || topic === 'removed' ? 0 : lost(options, topic));
const blank: Choose = (options, topic) => (topic === 'data' ? options - 1 : 0);
const pidsReused: Choose = (_, topic) => Number(topic === 'pid');

const ALL_ALIKE: readonly Choose[] = [kept, lost, torn, empty, blank, pidsReused];

const MOST_MIXES = 32;

/** One way to settle them. `view` gives a disk for each follow-up, and `settle` guesses what that leaves open. */
export interface Leftovers {
  readonly settle: Choose;
  readonly view: () => CrashView;
}

/** Each way in turn. One must have been used before the next is asked for. Returns whether they were all that can matter. */
export function* everyWayToSettle(view: CrashView): Generator<Leftovers, boolean> {
  for (const settle of ALL_ALIKE) {
    let isAsked = false;
    const choose: Choose = (options, topic) => {
      isAsked = true;
      return settle(options, topic);
    };
    // Where all is kept, the order of the questions cannot change an answer.
    const shared = settle === kept ? view.fork(choose) : undefined;
    yield { settle, view: () => shared ?? view.fork(choose) };
    // If no leftover was looked at, the other disks are the same one.
    if (!isAsked) return true;
  }
  const mixes = new Mixes();
  for (let tried = 1; ; tried++) {
    const mix = view.fork(mixes.choose);
    yield { settle: kept, view: () => mix };
    if (Math.max(tried, mixes.estimate) > MOST_MIXES) return !mixes.wasRead;
    if (!mixes.advance()) return true;
  }
}

/** Counts through the mixes, as an odometer does. Each must have been used before the next is asked for. */
class Mixes {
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
