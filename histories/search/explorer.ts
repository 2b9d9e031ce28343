import type { Choose } from '../../faults/choose.ts';
import { WHOLE, type Shard } from '../input/settings.ts';
import { ALL_KEPT, ALL_LOST, sampling, Walk } from './walk.ts';

const SMALL_TREE = 16;
const WALKS_BEFORE_GUESSING = 64;
const MOST_PARENTS_OF_PAIRS = 48;
const WITHIN_REACH = 2 ** 20;
const MOST_REMEMBERED = 20_000;
/** Shards split a tree where it first has this many branches for each of them. */
const BRANCHES_PER_SHARD = 16;
/** A tree that seems to have fewer leaves than this, for each such branch, goes whole to one shard. */
const LEAVES_TO_SPLIT = 8;

/**
 * Goes through a tree of choices. A depth-first count visits all of it, in constant memory. Since a large tree may never
 * be finished, its likeliest failures come first: all kept, all lost, and the fewest departures from each. After those,
 * samples take turns with the count.
 */
export class Explorer {
  /** Whether every leaf has been visited. */
  isDone = false;
  /** Every leaf within this many departures of "all kept" or "all lost" has been visited. */
  departures = -1;
  visits = 0;
  #estimate = 0;
  #shard: Shard;
  /** Which shard takes a tree that is too small to split: this number, modulo their count. */
  readonly #keeper: number;
  readonly #random: () => () => number;
  readonly #walks: Iterator<Walk, void>;
  #upcoming: Walk | undefined;
  /** The count's last walk: all leaves up to it are visited. */
  #counted: Walk | undefined;
  /** The walks made ahead of the count. */
  #ahead: Map<number, Walk> | undefined;
  #isCounting = true;

  constructor(random: () => () => number, shard: Shard = WHOLE, keeper = 0) {
    this.#keeper = keeper;
    this.#random = random;
    this.#shard = shard;
    this.#walks = this.#route();
    this.#advance();
  }

  /** The walk to run next, unless the explorer is done. */
  get walk(): Walk {
    return this.#upcoming!;
  }

  /** Whether it has far more leaves than can be visited. */
  isHopeless(reach = WITHIN_REACH): boolean {
    return !this.isDone && this.visits > 500 && this.#estimate > reach;
  }

  /** Call when `walk` has been run. Says whether it reached a leaf that is new, and this shard's. */
  finish(): boolean {
    const walk = this.walk;
    if (++this.visits === 1 && walk.estimate < LEAVES_TO_SPLIT * this.#branchesToSplit) {
      this.isDone = this.#keeper % this.#shard.count !== this.#shard.index;
      if (this.isDone) return false;
      this.#shard = WHOLE;
    }
    let isNew = this.#owns(walk);
    if (this.#isCounting) {
      this.#counted = walk;
    } else {
      this.#estimate = Math.max(this.#estimate, walk.estimate);
      isNew &&= !this.#madeAhead(walk.picks) && comesAfter(walk.picks, this.#counted!.picks);
      if (isNew && (this.#ahead ??= new Map()).size < MOST_REMEMBERED) this.#ahead.set(hashOf(walk.picks), walk);
    }
    this.#advance();
    return isNew;
  }

  #advance(): void {
    const next = this.#walks.next();
    this.#upcoming = next.value ?? undefined;
    this.isDone = next.done === true;
  }

  *#route(): Generator<Walk, void> {
    const kept = new Walk(ALL_KEPT);
    yield kept;
    this.#estimate = kept.estimate;
    for (let walks = 0; this.#estimate <= SMALL_TREE && walks < WALKS_BEFORE_GUESSING; walks++) {
      const next = this.#nextInCount();
      if (!next) return;
      yield next;
    }

    this.#isCounting = false;
    const random = this.#random();
    const lost = kept.hasSurvivors ? new Walk(ALL_LOST) : undefined;
    if (lost) yield lost;
    this.departures = 0;
    let level: Departure[] = [{ walk: kept, from: 0, pole: ALL_KEPT }];
    if (lost) level.push({ walk: lost, from: 0, pole: ALL_LOST });
    while (this.departures < 2 && level.length <= MOST_PARENTS_OF_PAIRS) {
      level = yield* this.#depart(level, random);
      this.departures++;
      const isWholeTree = !lost && level.every(({ walk, from }) => from >= walk.picks.length);
      if (isWholeTree && this.#shard.count === 1) return;
    }

    for (let turn = 1; ; turn++) {
      this.#isCounting = turn % (this.#estimate > WITHIN_REACH ? 2 : 64) !== 0;
      const next = this.#isCounting ? this.#nextInCount() : new Walk(sampling(random));
      if (!next) return;
      yield next;
    }
  }

  /** One more departure from each walk, after its last one. The order is shuffled, in case time runs out. */
  *#depart(parents: readonly Departure[], random: () => number): Generator<Walk, Departure[]> {
    const steps: [parent: Departure, place: number, pick: number][] = [];
    for (const parent of parents) {
      const { picks, arities } = parent.walk;
      for (let place = parent.from; place < picks.length; place++) {
        for (let pick = 0; pick < arities[place]!; pick++) if (pick !== picks[place]) steps.push([parent, place, pick]);
      }
    }
    const { index, count } = this.departures === 0 ? this.#shard : WHOLE;
    const children: Departure[] = [];
    for (const [{ walk: parent, pole }, place, pick] of shuffled(
      steps.filter((_, at) => at % count === index),
      random,
    )) {
      const walk = parent.departing(place, pick, pole);
      yield walk;
      const mayDepartAgain = walk.picks.length > place + 1;
      if (mayDepartAgain && children.length <= MOST_PARENTS_OF_PAIRS) children.push({ walk, from: place + 1, pole });
    }
    return children;
  }

  #nextInCount(): Walk | undefined {
    for (;;) {
      const last = this.#counted!;
      let place = (this.#owns(last) ? last.picks.length : this.#split(last).depth) - 1;
      while (place >= 0 && last.picks[place]! + 1 >= last.arities[place]!) place--;
      if (place < 0) return undefined;
      const next = last.departing(place, last.picks[place]! + 1, ALL_KEPT);
      const visited = this.#madeAhead(next.prefix);
      if (!visited) return next;
      this.#counted = visited;
    }
  }

  /** The walk that began with these picks and then took the mildest. */
  #madeAhead(picks: readonly number[]): Walk | undefined {
    const walk = this.#ahead?.get(hashOf(picks));
    const isSame =
      walk && walk.picks.length >= picks.length && walk.picks.every((pick, place) => pick === (picks[place] ?? 0));
    return isSame ? walk : undefined;
  }

  #owns(walk: Walk): boolean {
    return this.#shard.count === 1 || this.#split(walk).owner === this.#shard.index;
  }

  get #branchesToSplit(): number {
    const { shards, count } = this.#shard;
    // Shards may each have any number of workers, and must still split in the same places.
    return BRANCHES_PER_SHARD * (shards ?? count);
  }

  #split({ picks, arities }: Walk): { depth: number; owner: number } {
    let [depth, branches, sum, weight] = [0, 1, 0, 1];
    for (; depth < picks.length && branches < this.#branchesToSplit; depth++) {
      // Every choice has an odd weight of its own, so that no shard gets all of "the first thing was kept".
      sum += picks[depth]! * weight;
      weight = (Math.imul(weight, 0x9e3779b1) >>> 8) | 1;
      branches *= arities[depth]!;
    }
    return { depth, owner: sum % this.#shard.count };
  }
}

interface Departure {
  readonly walk: Walk;
  /** The first place at which it may depart again. */
  readonly from: number;
  readonly pole: Choose;
}

function hashOf(picks: readonly number[]): number {
  let [high, low] = [0, 0];
  for (let place = 0; place < picks.length; place++) {
    if (picks[place] === 0) continue;
    high = Math.imul(high ^ (place + 1), 0x9e3779b1) + picks[place]!;
    low = Math.imul(low + picks[place]!, 0x85ebca6b) ^ place;
  }
  return (high >>> 0) * 2 ** 20 + (low >>> 12);
}

export function comesAfter(a: readonly number[], b: readonly number[]): boolean {
  const place = a.findIndex((value, at) => value !== b[at]);
  return place >= 0 && a[place]! > (b[place] ?? -Infinity);
}

export function shuffled<T>(items: T[], random: () => number): T[] {
  for (let place = items.length - 1; place > 0; place--) {
    const other = Math.floor(random() * (place + 1));
    [items[place], items[other]] = [items[other]!, items[place]!];
  }
  return items;
}
