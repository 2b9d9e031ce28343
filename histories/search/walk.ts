import type { Choose, Topic } from '../../faults/choose.ts';
import type { IoFault } from '../../faults/io/io-faults.ts';
import type { Chooser, Ending } from '../run/plan.ts';

const SURVIVORS: ReadonlySet<Topic> = new Set(['added', 'removed', 'size', 'data']);

export const ALL_KEPT: Choose = () => 0;
export const ALL_LOST: Choose = (options, topic) => (SURVIVORS.has(topic) ? options - 1 : 0);

/** Each sample has its own taste: in some nearly everything survives, in others nearly nothing. */
export function sampling(random: () => number): Choose {
  const below = (count: number): number => Math.floor(random() * count);
  const keeps = [0.1, 0.5, 0.9, 0.98][below(4)]!;
  const strikes = [0, 0.01, 0.05, 0.2][below(4)]!;
  return (options, topic) => {
    if (topic === 'cut' || topic === 'next' || topic === 'order' || topic === 'space') return below(options);
    const departs = topic === 'fault' ? strikes : topic === 'corruption' ? 0.25 : 1 - keeps;
    return random() < departs ? 1 + below(options - 1) : 0;
  };
}

/** One path through a tree of choices: it follows a given beginning, and then a policy. */
export class Walk implements Chooser {
  readonly guess: Choose;
  readonly prefix: readonly number[];
  picks: number[] = [];
  arities: number[] = [];
  topics: Topic[] = [];
  /** Set when the same choices led to another question than before. */
  diverged = false;
  readonly #policy: Choose;
  readonly #expected: readonly number[];

  constructor(policy: Choose, prefix: readonly number[] = [], expected: readonly number[] = []) {
    this.#policy = policy;
    this.guess = policy === ALL_LOST ? ALL_LOST : ALL_KEPT;
    this.prefix = prefix;
    this.#expected = expected;
  }

  readonly choose: Choose = (options, topic) => {
    if (options < 2) return 0;
    const place = this.picks.length;
    let pick: number;
    if (place < this.prefix.length) {
      this.diverged ||= this.#expected[place] !== options;
      pick = Math.min(this.prefix[place]!, options - 1);
    } else {
      pick = this.#policy(options, topic);
    }
    this.picks.push(pick);
    this.arities.push(options);
    this.topics.push(topic);
    return pick;
  };

  length(ids: readonly number[]): number {
    return ids.length;
  }

  fault(options: readonly IoFault[]): IoFault | undefined {
    return options[this.choose(options.length + 1, 'fault') - 1];
  }

  /** The mildest ending is the latest. */
  ending<E extends Ending>(options: readonly E[]): E | undefined {
    return options[options.length - 1 - this.choose(options.length, 'cut')];
  }

  continues(): boolean {
    return this.choose(2, 'next') === 1;
  }

  /** A walk that makes this one's choices up to `place`, picks otherwise there, and then follows the policy. */
  departing(place: number, pick: number, policy: Choose): Walk {
    const prefix = this.picks.slice(0, place + 1);
    prefix[place] = pick;
    return new Walk(policy, prefix, this.arities);
  }

  /** Takes over an earlier walk's first choices without making them again, if this one would make the same. */
  skipLike(earlier: Walk, count: number): boolean {
    for (let place = 0; place < count; place++) if (this.prefix[place] !== earlier.picks[place]) return false;
    this.picks = earlier.picks.slice(0, count);
    this.arities = earlier.arities.slice(0, count);
    this.topics = earlier.topics.slice(0, count);
    return true;
  }

  /** How many leaves the tree would have if all of it looked like this path. A history has only one fault. */
  get estimate(): number {
    let [product, faults] = [1, 1];
    this.arities.forEach((options, place) => {
      const topic = this.topics[place];
      if (topic === 'fault' || topic === 'corruption') faults += options - 1;
      else product *= options;
    });
    return product * faults;
  }

  get hasSurvivors(): boolean {
    return this.topics.some((topic) => SURVIVORS.has(topic));
  }
}
