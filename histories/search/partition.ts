/**
 * Which share of a search one shard or worker does. All of them number the same things in the same order: workloads,
 * first boots, cuts, branches of a tree, random histories. Each takes the numbers that are its own, so they need not talk.
 */

/** A tree is split where it first has this many branches for each share. */
const BRANCHES_PER_SHARE = 16;

export class Partition {
  static readonly WHOLE: Partition = new Partition(0, 1);

  /** Counted from 0. */
  readonly index: number;
  readonly count: number;
  /** What decides where work is split. Shards may each have any number of workers, and must still split alike. */
  readonly #grain: number;

  constructor(index: number, count: number, grain: number = count) {
    this.index = index;
    this.count = count;
    this.#grain = grain;
  }

  get isWhole(): boolean {
    return this.count === 1;
  }

  /** A worker's part. Whatever the number of workers, their parts make up exactly this share. */
  forWorker(worker: number, workers: number): Partition {
    const count = this.count * workers;
    return new Partition(this.index + this.count * worker, count, this.isWhole ? count : this.count);
  }

  owns(number: number): boolean {
    return number % this.count === this.index;
  }

  /** The nth number that it owns, counted from 0. */
  nth(n: number): number {
    return this.index + this.count * n;
  }

  /** How many of the numbers below `total` it owns. */
  shareOf(total: number): number {
    return Math.floor((total + this.count - 1 - this.index) / this.count);
  }

  /** Whether so many things are enough to give each share `each` of them. */
  hasEnough(things: number, each: number): boolean {
    return things >= each * this.#grain;
  }

  /** Whether a tree with so many leaves gives each branch at the split `each` of them. */
  hasEnoughLeaves(leaves: number, each: number): boolean {
    return this.hasEnough(leaves, each * BRANCHES_PER_SHARE);
  }

  /** The depth at which a path's tree is split, and whether the branch that the path takes there is this share's. */
  branchOf(picks: readonly number[], arities: readonly number[]): { depth: number; isOwn: boolean } {
    let depth = 0;
    let branches = 1;
    let number = 0;
    let weight = 1;
    for (; depth < picks.length && !this.hasEnough(branches, BRANCHES_PER_SHARE); depth++) {
      // Every choice has an odd weight of its own, so that no share gets all of "the first thing was kept".
      number += (picks[depth] ?? 0) * weight;
      weight = (Math.imul(weight, 0x9e3779b1) >>> 8) | 1;
      branches *= arities[depth] ?? 1;
    }
    return { depth, isOwn: this.owns(number) };
  }
}

/** Renumbers so that a share is skipped now and then, and none keeps step with a pattern in the workload. */
export function staggered(number: number): number {
  return number + Math.floor(number / 4) + Math.floor(number / 16);
}
