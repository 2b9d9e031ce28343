/**
 * Goes through the first boots of one process, by fewest departures from the plain one. A departure is an I/O fault, a
 * signal or another order. Each run that has been made is the parent of those that depart once more, at a later choice.
 * Faults far outnumber orders, and a race may need several departures. So runs with no fault have a lane of their own.
 */
import { present } from '../../base/invariant.ts';
import { groupBy } from '../../base/lists.ts';
import type { Topic } from '../../faults/choose.ts';
import type { Executor } from '../execute/executor.ts';
import type { Trace } from '../execute/trace.ts';
import { ALL_KEPT, type ChoicePath } from './choice-path.ts';
import { BOOTS_WITHIN_REACH, type FirstBoot, type FirstBoots } from './first-boots.ts';
import { PlainPath, unlikeFirst, withStacks, type CallAtChoice, type PlainRun } from './novelty.ts';
import { staggered, type Partition } from './partition.ts';
import { SeenPrefixes } from './prefixes.ts';

/** Past this many choices in waiting parents, the deepest go first, which finishes them and keeps memory flat. */
const MOST_CHOICES_KEPT = 1_000_000;
const CHOICES_PER_PATH = 64;
const RUNS_TO_ESTIMATE = 500;
/** A choice with more options than this picks a number, and one is like another. */
const MOST_UNLIKE_PICKS = 16;

/** In a longer workload, the first departure of each look has a trial run, with only a few operations after it. */
const LONG_WORKLOAD = 64;
const OPERATIONS_IN_TRIAL = 4;

interface Departure {
  readonly place: number;
  readonly pick: number;
  /** Set for a trial run, which ends with this operation. The whole run is made later. */
  readonly until?: number;
}

/** All the runs that first depart at one choice. */
interface Branch {
  /** Whether one share makes its runs. If not, all do, and they deal out the cuts. */
  readonly isDealt: boolean;
  /** Runs of one scope leave out each other's cuts. */
  readonly scope: number;
}

interface Parent {
  readonly path: ChoicePath;
  readonly departures: readonly Departure[];
  readonly branch: Branch | undefined;
  readonly left: Iterator<Departure, void>;
  /** Those of its departures that would repeat a run, as `place pick`. */
  readonly repeats: Set<string>;
}

/** `repeats` are its parent's. */
type Run = Omit<Parent, 'left'>;

/** By departures, and then those with new cuts before those without. The parents of a queue take turns. */
type Lane = Parent[][];

/** The scope of all runs that do not first depart by an I/O fault. */
const ANY_ORDER = -1;

const isFault = (topic: Topic | undefined): boolean => topic === 'fault' || topic === 'signal';
const isOrder = (topic: Topic | undefined): boolean => !isFault(topic);

export class Departures implements FirstBoots {
  visits = 0;
  readonly #executor: Executor;
  readonly #partition: Partition;
  readonly #random: () => number;
  readonly #prefixes = new SeenPrefixes();
  readonly #plain = new PlainPath();
  /** It also has all first departures. */
  readonly #faulty: Lane = [];
  readonly #faultless: Lane = [];
  /** The one whose turn it is comes first. */
  readonly #lanes = [this.#faulty, this.#faultless];
  #upcoming: Run | undefined = { path: this.#plain, departures: [], branch: undefined, repeats: new Set() };
  #choicesKept = 0;
  #estimate = 0;
  #isEndless = false;
  #sharedBoots = 0;

  constructor(executor: Executor, partition: Partition, random: () => number) {
    this.#executor = executor;
    this.#partition = partition;
    this.#random = random;
  }

  get isDone(): boolean {
    return this.#upcoming === undefined;
  }

  get path(): ChoicePath {
    return present(this.#upcoming, 'a search that is not done has a path').path;
  }

  get isHopeless(): boolean {
    return !this.isDone && this.visits > RUNS_TO_ESTIMATE && this.#estimate > BOOTS_WITHIN_REACH;
  }

  async finish(trace: Trace): Promise<FirstBoot> {
    const run = present(this.#upcoming, 'only a path that has run is finished');
    const { path, departures, branch } = run;
    this.visits++;
    for (const pick of path.twins) run.repeats.add(`${path.picks.length - 1} ${pick}`);
    this.#estimate = Math.max(this.#estimate, path.estimate);
    const cuts = this.#prefixes.unseen(trace, this.#executor.cutsToSearch(trace), branch?.scope);
    const rank = [departures.length, ...departures.flatMap(({ place, pick }) => [place, pick])];

    const plain = branch ? undefined : await withStacks(this.#executor, { path: this.#plain, trace });
    const level = 2 * departures.length + Number(cuts.length === 0);
    for (const [lane, left] of this.#childrenOf(run, trace, plain)) {
      this.#choicesKept += path.picks.length + CHOICES_PER_PATH;
      (lane[level] ??= []).push({ path, departures, branch, left, repeats: new Set() });
    }
    // Each share skips other faults, and all must make the remaining runs in one order.
    if (branch?.scope === ANY_ORDER) this.#lanes.reverse();
    this.#upcoming = this.#next();

    if (plain) return { cuts, rank, withStacks: plain.trace };
    const isOwn = branch?.isDealt || (cuts.length > 0 && this.#owns(++this.#sharedBoots));
    return { cuts: isOwn ? cuts : [], rank };
  }

  /** The further departures of a run, by the lane in which they wait. */
  #childrenOf({ path, departures }: Run, trace: Trace, plain: PlainRun | undefined): [Lane, Parent['left']][] {
    if (plain) return [[this.#faulty, this.#firstDepartures(plain).values()]];
    if (path.until !== Infinity) return [];
    const last = departures.at(-1);
    if (trace.injected || trace.signal) return [[this.#faulty, this.#departuresAfter(path, last)]];
    return [
      [this.#faulty, this.#departuresAfter(path, last, isFault)],
      [this.#faultless, this.#departuresAfter(path, last, isOrder)],
    ];
  }

  /** This share's, with each call stack and fault once before any twice. */
  #firstDepartures({ path: { calls } }: PlainRun): Departure[] {
    const { topics, arities } = this.#plain;
    const latestCall: (CallAtChoice | undefined)[] = [];
    for (const place of topics.keys()) latestCall.push(calls.get(place) ?? latestCall.at(-1));
    const lookOf = ({ place, pick }: Departure): string =>
      `${topics[place]} ${arities[place]} ${Math.min(pick, MOST_UNLIKE_PICKS)} ${latestCall[place]?.look}`;
    const whole = unlikeFirst([...this.#departuresAfter(this.#plain)], lookOf, this.#random);
    const { ids } = this.#executor.workload;
    const reach = OPERATIONS_IN_TRIAL + (this.#executor.harness.scenario.concurrency ?? 1);
    const trials = whole.slice(0, ids.length > LONG_WORKLOAD ? new Set(whole.map(lookOf)).size : 0).flatMap((it) => {
      const call = latestCall[it.place];
      const until = call && ids[ids.indexOf(call.operation) + reach];
      return until === undefined ? [] : [{ ...it, until }];
    });
    const all = [...trials, ...whole];

    this.#isEndless = this.#plain.estimate > BOOTS_WITHIN_REACH ** 2;
    const dealt = [...topics.keys()].filter((place) => this.#branchAt(place).isDealt);
    // Places that look alike cost alike.
    const byLook = [...groupBy(dealt, (place) => lookOf({ place, pick: 0 })).values()].flat();
    const ofOthers = new Set(byLook.filter((_, at) => !this.#partition.owns(this.#executor.workload.number + at)));
    return all.filter(({ place }) => !ofOthers.has(place));
  }

  /**
   * Other orders often lead to the same cuts, and shares that dealt them out would each count those. So they do that
   * only where no search can finish.
   */
  #branchAt(place: number): Branch {
    return this.#plain.topics[place] === 'fault'
      ? { isDealt: true, scope: place }
      : { isDealt: this.#isEndless, scope: ANY_ORDER };
  }

  #owns(number: number): boolean {
    return this.#partition.owns(this.#executor.workload.number + staggered(number));
  }

  #next(): Run | undefined {
    for (;;) {
      const isWaiting = (queue: Parent[] | undefined): boolean => (queue?.length ?? 0) > 0;
      const isFull = this.#choicesKept > MOST_CHOICES_KEPT;
      const lane = this.#lanes.find((queues) => queues.some(isWaiting));
      const queue = isFull ? lane?.findLast(isWaiting) : lane?.find(isWaiting);
      const parent = queue?.shift();
      if (!queue || !parent) return undefined;
      const departure = parent.left.next().value;
      if (!departure) {
        this.#choicesKept -= parent.path.picks.length + CHOICES_PER_PATH;
        continue;
      }
      queue.push(parent);
      if (parent.repeats.delete(`${departure.place} ${departure.pick}`)) continue;
      const path = parent.path.deviating(departure.place, departure.pick, ALL_KEPT);
      path.until = departure.until ?? Infinity;
      return {
        path,
        departures: [...parent.departures, departure],
        branch: parent.branch ?? this.#branchAt(departure.place),
        repeats: parent.repeats,
      };
    }
  }

  /** The nearest first: what goes wrong after a departure mostly does so at once. */
  *#departuresAfter(
    { arities, topics }: ChoicePath,
    last?: Departure,
    isWanted: typeof isFault = () => true,
  ): Generator<Departure, void> {
    const { hasOnlyFaults } = this.#executor.model.focus;
    for (let place = (last?.place ?? -1) + 1; place < arities.length; place++) {
      if (!isWanted(topics[place]) || (hasOnlyFaults && isOrder(topics[place]))) continue;
      for (let pick = 1; pick < (arities[place] ?? 0); pick++) yield { place, pick };
    }
  }
}
