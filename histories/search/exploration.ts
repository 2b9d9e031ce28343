/**
 * Goes through one tree of choices, with each strategy in its turn. Depth-first search alone visits all of it. But a
 * large tree may never be finished, so its likeliest failures come first: all kept, all lost, and the fewest deviations
 * from each. After those, random paths take turns with the depth-first search.
 */
import { present } from '../../base/invariant.ts';
import { compareLists } from '../../base/lists.ts';
import { ALL_KEPT, ALL_LOST, ChoicePath } from './choice-path.ts';
import { Partition } from './partition.ts';
import { DepthFirst, OneMoreDeviation, RandomPaths, type Deviation } from './strategies.ts';

const SMALL_TREE = 16;
const PATHS_IN_SMALL_TREE = 64;
const MOST_DEVIATIONS = 2;
const WITHIN_REACH = 2 ** 20;
/** A tree that seems to have fewer leaves than this, for each branch at the split, goes whole to one share. */
const LEAVES_TO_SPLIT = 8;

export class Exploration {
  /** Every leaf within this many deviations of "all kept" or "all lost" has been visited. */
  deviations = -1;
  visits = 0;
  #estimate = 0;
  #partition: Partition;
  readonly #number: number;
  readonly #random: () => () => number;
  readonly #depthFirst: DepthFirst;
  readonly #paths: Iterator<ChoicePath, void>;
  #upcoming: ChoicePath | undefined;

  /** `number` says which share takes the tree, if it is too small to split. `random` is called only for a large one. */
  constructor(random: () => () => number, partition: Partition = Partition.WHOLE, number = 0) {
    this.#random = random;
    this.#partition = partition;
    this.#number = number;
    const first = new ChoicePath(ALL_KEPT);
    this.#upcoming = first;
    this.#depthFirst = new DepthFirst(first, (path) => this.#depthToBacktrackFrom(path));
    this.#paths = this.#pathsAfter(first);
  }

  /** Whether every leaf has been visited. */
  get isDone(): boolean {
    return this.#upcoming === undefined;
  }

  /** The path to run next. */
  get path(): ChoicePath {
    return present(this.#upcoming, 'an exploration that is not done has a path');
  }

  /** Whether it has far more leaves than can be visited. */
  isHopeless(reach: number = WITHIN_REACH): boolean {
    return !this.isDone && this.visits > 500 && this.#estimate > reach;
  }

  /** Call when `path` has run. Says whether it reached a leaf that is new, and this share's. */
  finish(): boolean {
    const { path } = this;
    if (++this.visits === 1 && !this.#partition.hasEnoughLeaves(path.estimate, LEAVES_TO_SPLIT)) {
      if (!this.#partition.owns(this.#number)) {
        this.#upcoming = undefined;
        return false;
      }
      this.#partition = Partition.WHOLE;
    }
    const isNew = path === this.#depthFirst.last ? this.#owns(path) : this.#noteAhead(path);
    this.#upcoming = this.#paths.next().value ?? undefined;
    return isNew;
  }

  /** Whether a path that came ahead of the depth-first search is new. If so, that search will pass over it. */
  #noteAhead(path: ChoicePath): boolean {
    const depthFirst = this.#depthFirst;
    this.#estimate = Math.max(this.#estimate, path.estimate);
    const isAhead = compareLists(path.picks, depthFirst.last.picks) > 0;
    const isNew = this.#owns(path) && isAhead && !depthFirst.visitedAhead(path.picks);
    if (isNew) depthFirst.skip(path);
    return isNew;
  }

  *#pathsAfter(kept: ChoicePath): Generator<ChoicePath, void> {
    this.#estimate = kept.estimate;
    for (let paths = 0; this.#estimate <= SMALL_TREE && paths < PATHS_IN_SMALL_TREE; paths++) {
      const next = this.#depthFirst.next();
      if (!next) return;
      yield next;
    }
    const random = this.#random();
    const isWholeTree = yield* this.#fewestDeviations(kept, random);
    if (isWholeTree) return;

    const samples = new RandomPaths(random);
    for (let turn = 1; ; turn++) {
      const isSampleTurn = turn % (this.#estimate > WITHIN_REACH ? 2 : 64) === 0;
      const next = (isSampleTurn ? samples : this.#depthFirst).next();
      if (!next) return;
      yield next;
    }
  }

  /** Returns whether these paths were the whole tree. */
  *#fewestDeviations(kept: ChoicePath, random: () => number): Generator<ChoicePath, boolean> {
    let parents: Deviation[] = [{ path: kept, from: 0, policy: ALL_KEPT }];
    if (kept.hasSurvivors) {
      const lost = new ChoicePath(ALL_LOST);
      yield lost;
      parents.push({ path: lost, from: 0, policy: ALL_LOST });
    }
    this.deviations = 0;
    while (this.deviations < MOST_DEVIATIONS) {
      // The shares deal out the first deviations. Each then takes all the children of its own.
      const level = new OneMoreDeviation(parents, this.deviations === 0 ? this.#partition : Partition.WHOLE, random);
      for (let path = level.next(); path; path = level.next()) yield path;
      this.deviations++;
      parents = level.children;
      if (parents.length === 0 && !kept.hasSurvivors && this.#partition.isWhole) return true;
      if (level.hasTooManyChildren) break;
    }
    return false;
  }

  #owns({ picks, arities }: ChoicePath): boolean {
    return this.#partition.isWhole || this.#partition.branchOf(picks, arities).isOwn;
  }

  /** Below the split, another share's branch is left out whole. */
  #depthToBacktrackFrom(path: ChoicePath): number {
    return this.#owns(path) ? path.picks.length : this.#partition.branchOf(path.picks, path.arities).depth;
  }
}
