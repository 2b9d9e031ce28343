/**
 * The ways to go through a tree of choices. The tree is never built: a path learns its own branch points as it runs,
 * and a strategy derives the next path from the ones that have run.
 */
import { drawn, shuffled } from '../../base/random.ts';
import type { Choose, Topic } from '../../faults/choose.ts';
import type { Chooser } from '../execute/chooser.ts';
import { ALL_KEPT, ChoicePath } from './choice-path.ts';
import type { Partition } from './partition.ts';

export interface Strategy<Next extends Chooser = ChoicePath> {
  /** The chooser to run next, or nothing when there is none left. Ask only once the last one has run. */
  next(): Next | undefined;
}

const MOST_REMEMBERED = 20_000;
const MOST_PARENTS = 48;
/** These are asked at nearly every call. */
const RARE: ReadonlySet<Topic> = new Set(['fault', 'switch', 'turn', 'signal']);

/** Visits every leaf in order, like an odometer, in constant memory. It passes over leaves that it is told were visited. */
export class DepthFirst implements Strategy {
  /** All leaves up to this one are visited. */
  last: ChoicePath;
  readonly #depthOf: (path: ChoicePath) => number;
  #ahead: Map<number, ChoicePath> | undefined;

  /** It goes on from `first`, and backtracks from the depth that `depthOf` gives, which leaves out all below. */
  constructor(first: ChoicePath, depthOf: (path: ChoicePath) => number) {
    this.last = first;
    this.#depthOf = depthOf;
  }

  next(): ChoicePath | undefined {
    for (;;) {
      const next = this.#backtrack();
      if (!next) return undefined;
      const visited = this.visitedAhead(next.prefix);
      this.last = visited ?? next;
      if (!visited) return next;
    }
  }

  /** Notes a leaf that another strategy has reached first. */
  skip(path: ChoicePath): void {
    this.#ahead ??= new Map();
    if (this.#ahead.size < MOST_REMEMBERED) this.#ahead.set(hashOf(path.picks), path);
  }

  /** The skipped path that began with these picks and then took the mildest. */
  visitedAhead(picks: readonly number[]): ChoicePath | undefined {
    const path = this.#ahead?.get(hashOf(picks));
    if (!path || path.picks.length < picks.length) return undefined;
    return path.picks.every((pick, place) => pick === (picks[place] ?? 0)) ? path : undefined;
  }

  #backtrack(): ChoicePath | undefined {
    const { picks, arities } = this.last;
    for (let place = this.#depthOf(this.last) - 1; place >= 0; place--) {
      const pick = (picks[place] ?? 0) + 1;
      if (pick < (arities[place] ?? 0)) return this.last.deviating(place, pick, ALL_KEPT);
    }
    return undefined;
  }
}

/** A path that has run, and how to deviate from it further. */
export interface Deviation {
  readonly path: ChoicePath;
  /** The first place at which it may deviate again. */
  readonly from: number;
  /** What it does wherever it does not deviate. */
  readonly policy: Choose;
}

/** Visits each path that deviates once more than one of its parents. The order is shuffled, in case time runs out. */
export class OneMoreDeviation implements Strategy {
  /** The parents of the next level. Past a few there are too many for that, and no more are kept. */
  readonly children: Deviation[] = [];
  readonly #steps: { parent: Deviation; place: number; pick: number }[] = [];
  #taken = 0;
  #running: Deviation | undefined;

  constructor(parents: readonly Deviation[], partition: Partition, random: () => number) {
    let number = 0;
    for (const parent of parents) {
      const { picks, arities } = parent.path;
      for (let place = parent.from; place < picks.length; place++) {
        for (let pick = 0; pick < (arities[place] ?? 0); pick++)
          if (pick !== picks[place] && partition.owns(number++)) this.#steps.push({ parent, place, pick });
      }
    }
    shuffled(this.#steps, random);
  }

  get hasTooManyChildren(): boolean {
    return this.children.length > MOST_PARENTS;
  }

  next(): ChoicePath | undefined {
    const ran = this.#running;
    if (ran && ran.path.picks.length > ran.from && !this.hasTooManyChildren) this.children.push(ran);
    const step = this.#steps[this.#taken++];
    this.#running = step && {
      path: step.parent.path.deviating(step.place, step.pick, step.parent.policy),
      from: step.place + 1,
      policy: step.parent.policy,
    };
    return this.#running?.path;
  }
}

/** Draws paths for ever. */
export class RandomPaths implements Strategy {
  readonly #random: () => number;

  constructor(random: () => number) {
    this.#random = random;
  }

  next(): ChoicePath {
    return new ChoicePath(sampling(this.#random));
  }
}

/** Each sample has its own taste: in some nearly everything survives, in others nearly nothing. */
export function sampling(random: () => number): Choose {
  const below = (count: number): number => Math.floor(random() * count);
  const keeps = drawn([0.1, 0.5, 0.9, 0.98], random);
  const strikes = drawn([0, 0.01, 0.05, 0.2], random);
  return (options, topic) => {
    if (topic === 'cut' || topic === 'next' || topic === 'order' || topic === 'space') return below(options);
    const deviates = RARE.has(topic) ? strikes : topic === 'corruption' ? 0.25 : 1 - keeps;
    return random() < deviates ? 1 + below(options - 1) : 0;
  };
}

/** Zeros do not count, so that a prefix finds the path which went on from it with the mildest choices. */
function hashOf(picks: readonly number[]): number {
  let high = 0;
  let low = 0;
  for (let place = 0; place < picks.length; place++) {
    const pick = picks[place];
    if (!pick) continue;
    high = Math.imul(high ^ (place + 1), 0x9e3779b1) + pick;
    low = Math.imul(low + pick, 0x85ebca6b) ^ place;
  }
  return (high >>> 0) * 2 ** 20 + (low >>> 12);
}
