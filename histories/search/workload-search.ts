/**
 * Searches one workload, breadth first. Its first boots differ in their I/O fault and in the order of their calls, and
 * each has cuts to search. Every round gives each cut, and more of the first boots, four times the share of the round
 * before. So a search that is cut short has still looked everywhere.
 */
import { invariant } from '../../base/invariant.ts';
import { randomStream } from '../../base/random.ts';
import { andThen } from '../../faults/machine.ts';
import type { Executor } from '../execute/executor.ts';
import type { Trace } from '../execute/trace.ts';
import type { Failure } from '../execute/verdict.ts';
import { hasWritten } from '../validate/fault-free.ts';
import type { Budget } from './budget.ts';
import { checkSameQuestions, CutSearch, type Visit } from './cut-search.ts';
import { Departures } from './departures.ts';
import type { FirstBoots } from './first-boots.ts';
import { GroupBoots } from './group-boots.ts';
import { Partition } from './partition.ts';
import { RandomHistories } from './random-history.ts';

const GROWTH = 4;
const VISITS_PER_CUT = 2;
/** The faults of a long workload do not wait for more cuts than this. Where a boot is dear, they wait for all. */
const CUTS_IN_FIRST_ROUND = 256;
const FIRST_BOOTS = 32;
const VISITS_PER_BOOT = 8;
const RANDOM_HISTORIES = 4;
const MOST_TRACES_KEPT = 128;

/** Takes each failure, and says whether it is one that was sought, and then whether it may have a new cause. */
export type OnFailure = (failure: Failure, rank: () => number[]) => 'unwanted' | 'known' | 'news';

/** A first boot other than the plain one, and how many visits its next turn has. */
interface OtherBoot {
  readonly search: CutSearch;
  visits: number;
}

export class WorkloadSearch {
  readonly #executor: Executor;
  readonly #budget: Budget;
  readonly #onFailure: OnFailure;
  readonly #partition: Partition;
  readonly #firstBoots: FirstBoots;
  readonly #samples: RandomHistories;
  /** The first boot with no I/O fault, in the plain order. */
  #plain: CutSearch | undefined;
  #variants: OtherBoot[] = [];

  constructor(executor: Executor, budget: Budget, onFailure: OnFailure, partition: Partition = Partition.WHOLE) {
    const { model, workload } = executor;
    this.#executor = executor.with({ meter: budget.coverage });
    this.#budget = budget;
    this.#onFailure = onFailure;
    this.#partition = partition;
    const random = randomStream(model.seed, workload.number, 'runs');
    this.#firstBoots = new (executor.processes > 1 ? GroupBoots : Departures)(executor, partition, random);
    this.#samples = new RandomHistories(model, workload, partition);
  }

  /** Whether every state has been visited. */
  get isComplete(): boolean {
    return this.#plain?.isDone === true && this.#firstBoots.isDone && this.#variants.every((it) => it.search.isDone);
  }

  /** Goes on until the search is complete or the budget is spent. */
  async systematic(): Promise<void> {
    const plain = await this.#nextFirstBoot();
    invariant(plain, 'every share has a part in the plain first boot');
    this.#plain = plain;
    for (let round = 0; !this.isComplete; round++) {
      if (!(await this.#playRound(round, plain))) break;
    }
    if (!this.isComplete) this.#noteStop(plain.deviations);
    this.#budget.coverage.noteCuts(plain.cuts);
    const { visits, switches, isDone } = this.#firstBoots;
    if (switches !== undefined)
      this.#budget.coverage.noteInterleavings({ count: visits, switches, isComplete: isDone });
  }

  /** Draws whole histories until the budget is spent. */
  async random(): Promise<void> {
    await this.#sample(Infinity, true);
    this.#noteStop(-1);
  }

  #noteWrites(trace: Trace): void {
    this.#budget.coverage.wrote ||= hasWritten(this.#executor.harness.machine, trace);
  }

  #noteStop(deviations: number | undefined): void {
    const { coverage, reason } = this.#budget;
    coverage.stopped = reason;
    coverage.noteDeviations(deviations);
  }

  /** Like each of the steps below, it returns whether the budget allows more. */
  async #playRound(round: number, plain: CutSearch): Promise<boolean> {
    const scale = GROWTH ** round;
    const { inProcess } = this.#executor.harness.machine.traits;
    const cuts = Math.min(plain.unfinished, inProcess ? CUTS_IN_FIRST_ROUND : Infinity);
    if (!(await this.#visit(plain, cuts * VISITS_PER_CUT * scale))) return false;
    for (const [place, variant] of this.#variants.entries()) {
      if (!(await this.#giveTurn(variant, place))) return false;
    }
    if (!(await this.#addVariants(FIRST_BOOTS * scale))) return false;
    this.#variants = this.#variants.filter(({ search }) => !search.isDone);

    const isHopeless =
      this.#firstBoots.isHopeless || plain.isHopeless || this.#variants.some(({ search }) => search.isHopeless);
    const needsSamples = (isHopeless || this.#executor.model.depth > 2) && !this.isComplete;
    if (needsSamples && !(await this.#sample(RANDOM_HISTORIES * scale, false))) return false;
    return this.#budget.allowsRoundAfter(round, isHopeless);
  }

  /** Runs new first boots, until so many have run in all, and gives each its first turn. */
  async #addVariants(most: number): Promise<boolean> {
    while (!this.#firstBoots.isDone && this.#firstBoots.visits <= most) {
      const search = await this.#nextFirstBoot();
      if (search) {
        const variant = { search, visits: VISITS_PER_BOOT };
        this.#variants.push(variant);
        if (!(await this.#giveTurn(variant, this.#variants.length - 1))) return false;
      } else {
        this.#budget.noteIdleBoot();
        if (!(await this.#budget.allowsMore())) return false;
      }
    }
    return true;
  }

  async #giveTurn(variant: OtherBoot, place: number): Promise<boolean> {
    const { search } = variant;
    if (!(await this.#visit(search, variant.visits))) return false;
    variant.visits *= GROWTH;
    if (search.isDone || place >= MOST_TRACES_KEPT) search.forgetTrace();
    return true;
  }

  /** Gives nothing if the boot has no cut that is new, or is another share's. */
  async #nextFirstBoot(): Promise<CutSearch | undefined> {
    const executor = this.#executor;
    const { path } = this.#firstBoots;
    const trace = await executor.firstBoot(path);
    checkSameQuestions(executor, path);
    this.#noteWrites(trace);
    const boot = await this.#firstBoots.finish(trace);
    // The plain boot has most of the cuts, so the shares split it. Each other boot goes whole to one of them.
    if (!this.#plain) return new CutSearch(executor, trace, boot, this.#partition);
    return boot.cuts.length > 0 ? new CutSearch(executor, trace, boot, Partition.WHOLE) : undefined;
  }

  async #visit(search: CutSearch, visits: number): Promise<boolean> {
    for (let left = visits; left > 0 && !search.isDone; left--) {
      const goesOn = andThen(search.visit(), this.#record);
      // Most visits are synchronous, and an await would cost more than they do.
      if (goesOn !== true && !(await goesOn)) return false;
    }
    return true;
  }

  async #sample(histories: number, countsVoidDraws: boolean): Promise<boolean> {
    for (let left = histories; left > 0; left--) {
      const history = this.#samples.next();
      const verdict = await this.#executor.run(history);
      if (verdict.type !== 'void') this.#noteWrites(verdict.crash.trace);
      if (verdict.type === 'void' && countsVoidDraws) this.#budget.noteVoidDraw();
      const rank = (): number[] => [Number.MAX_SAFE_INTEGER, history.number];
      if (!(await this.#record({ verdict, isNew: true, rank }))) return false;
    }
    return true;
  }

  readonly #record = ({ verdict, isNew, rank }: Visit): boolean | Promise<boolean> => {
    const budget = this.#budget;
    const { coverage } = budget;
    const interest = verdict.type === 'failed' ? this.#onFailure(verdict, rank) : 'unwanted';
    const isWanted = interest !== 'unwanted';
    if (isWanted) budget.noteFailure(interest === 'news');
    // A real program can fail on choices with which it passed before. That is another state, whatever the tree says.
    const isUnlikeAllBefore = isWanted && coverage.failing === 0 && this.#partition.isWhole;
    if (isNew || isUnlikeAllBefore) coverage.count(verdict, isWanted);
    return budget.allowsMore();
  };
}
