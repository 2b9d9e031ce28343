import { mildest, type Choose, type Topic } from '../../faults/choose.ts';
import type { IoFault } from '../../faults/io/io-faults.ts';
import type { Ending, Position } from '../../faults/schedule.ts';
import { zerosFrom, type Chooser } from '../execute/chooser.ts';

const SURVIVORS: ReadonlySet<Topic> = new Set(['added', 'removed', 'size', 'data']);
const OF_A_RUNNING_BOOT: ReadonlySet<Topic> = new Set(['fault', 'order', 'turn', 'signal']);

export const ALL_KEPT: Choose = mildest;
export const ALL_LOST: Choose = (options, topic) => (SURVIVORS.has(topic) ? options - 1 : 0);

/** One path through a tree of choices. It follows a given prefix and then a policy, and remembers each branch point. */
export class ChoicePath implements Chooser {
  readonly guess: Choose;
  readonly prefix: readonly number[];
  picks: number[] = [];
  arities: number[] = [];
  topics: Topic[] = [];
  /** If set, no operation with a higher id is applied. */
  until = Infinity;
  /** Other picks at its last choice that lead to the same run. */
  twins: readonly number[] = [];
  readonly #policy: Choose;
  /** The arities that the path which gave the prefix met. */
  readonly #expected: readonly number[];
  #metOtherArity = false;
  #hasNothingNew = false;
  #lastFaults: readonly IoFault[] = [];

  constructor(policy: Choose, prefix: readonly number[] = [], expected: readonly number[] = []) {
    this.#policy = policy;
    this.guess = policy === ALL_LOST ? ALL_LOST : ALL_KEPT;
    this.prefix = prefix;
    this.#expected = expected;
  }

  readonly choose: Choose = (options, topic, distinct) => {
    if (distinct) return distinct[this.choose(distinct.length, topic)] ?? 0;
    if (options < 2 || (this.#hasNothingNew && OF_A_RUNNING_BOOT.has(topic))) return 0;
    const place = this.picks.length;
    const given = place < this.prefix.length ? this.prefix[place] : undefined;
    if (given !== undefined && this.#expected[place] !== options) this.#metOtherArity = true;
    const pick = given === undefined ? this.#policy(options, topic) : Math.min(given, options - 1);
    this.picks.push(pick);
    this.arities.push(options);
    this.topics.push(topic);
    return pick;
  };

  mildestAhead(): number {
    return this.#policy === ALL_KEPT ? zerosFrom(this.prefix, this.picks.length) : 0;
  }

  length(ids: readonly number[], mayQuit: boolean): number {
    const length = ids.length - (mayQuit ? this.choose(ids.length + 1, 'cut') : 0);
    return Math.min(length, ids.findLastIndex((id) => id <= this.until) + 1);
  }

  nothingNew(): void {
    this.#hasNothingNew = true;
  }

  fault(options: readonly IoFault[], _at: Position, _look: () => string): IoFault | undefined {
    this.#lastFaults = options;
    return options[this.choose(options.length + 1, 'fault') - 1];
  }

  noteTwins(faults: readonly IoFault[]): void {
    // After a later choice, or with more operations, they could still differ.
    if (this.topics.at(-1) !== 'fault' || this.until !== Infinity) return;
    this.twins = this.#lastFaults.flatMap((fault, at) => (faults.includes(fault) ? [at + 1] : []));
  }

  /** The mildest ending is the latest. */
  ending<E extends Ending>(options: readonly E[]): E | undefined {
    this.#hasNothingNew = false;
    return options[options.length - 1 - this.choose(options.length, 'cut')];
  }

  continues(): boolean {
    return this.choose(2, 'next') === 1;
  }

  /** Once it has run: whether the same choices led to other questions than before. */
  get hasDiverged(): boolean {
    return this.#metOtherArity || this.picks.length < this.prefix.length;
  }

  /** A path that makes this one's choices up to `place`, picks otherwise there, and then follows the policy. */
  deviating(place: number, pick: number, policy: Choose): ChoicePath {
    const prefix = this.picks.slice(0, place + 1);
    prefix[place] = pick;
    return new ChoicePath(policy, prefix, this.arities);
  }

  /** Takes over an earlier path's first choices without making them again, if this one would make the same. */
  fastForward(earlier: ChoicePath, count: number): boolean {
    for (let place = 0; place < count; place++) if (this.prefix[place] !== earlier.picks[place]) return false;
    this.picks = earlier.picks.slice(0, count);
    this.arities = earlier.arities.slice(0, count);
    this.topics = earlier.topics.slice(0, count);
    return true;
  }

  /** How many leaves the tree would have if all of it looked like this path. A history has only one fault, and one signal. */
  get estimate(): number {
    let product = 1;
    let faults = 1;
    this.arities.forEach((options, place) => {
      const topic = this.topics[place];
      if (topic === 'fault' || topic === 'corruption' || topic === 'signal') faults += options - 1;
      else product *= options;
    });
    return product * faults;
  }

  get hasSurvivors(): boolean {
    return this.topics.some((topic) => SURVIVORS.has(topic));
  }
}
