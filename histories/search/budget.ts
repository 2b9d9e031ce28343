/**
 * When to stop. The main search, and each short search that shrinking and diagnosis make, asks a budget after every
 * history. The budget only reads what the coverage has counted, and is the one place that knows the limits.
 */
import type { FaultClass } from '../../faults/fault-classes.ts';
import type { Traits } from '../../faults/machine.ts';
import { Coverage, type StopReason } from './coverage.ts';
import { Partition } from './partition.ts';
import { Stopwatch } from './stopwatch.ts';

export const DEFAULT_SECONDS = 10;
/** With no limit given: when there is a finding already, or the states are too many to finish anyway. */
const SHORT_SECONDS = 3;
/** A failing search ends with the first round past these that brings no new cause. */
const LEAST_ROUNDS = 2;
const LEAST_STATES = 2000;
/** Where no fault can apply every random history is void, and a limit on states must still end the search. */
const VOID_DRAWS_PER_STATE = 16;
/** Likewise a first boot may add no state. */
const IDLE_BOOTS_PER_STATE = 4;
const LEAST_IDLE_BOOTS = 256;
/** With no limit given, a pass should rest on this many states. A slow subject gets so many times as long for them. */
const FEW_STATES = 50;
const MOST_PATIENCE = 3;

export interface SearchLimits {
  readonly seconds?: number | undefined;
  readonly states?: number | undefined;
  /** Counts only if neither of those is given. */
  readonly recoveries?: number | undefined;
  /** In place of all those: stop once this class has struck, or plainly will not. */
  readonly until?: FaultClass | undefined;
  /** Whether to stop at the first failure. */
  readonly first?: boolean | undefined;
  /** Whether a failure may be an accepted one, and so must not cut the search short. */
  readonly seeksEveryCause?: boolean | undefined;
  /** Whether histories are drawn at random. They may never need another recovery. */
  readonly isRandom?: boolean | undefined;
  /** Whether nobody asked for this search, so that any finding makes it end early. */
  readonly isOptional?: boolean | undefined;
  /** Whether a failure may end the search only once some history has written. Until then it may be no subject at all. */
  readonly awaitsWrite?: boolean | undefined;
  readonly signal?: AbortSignal | undefined;
  /** Whether another worker has a failure. */
  readonly isFailingElsewhere?: (() => boolean) | undefined;
}

/** A limit that the user gave is by the clock, and a native program's time is spent in other processes. */
export function stopwatchFor({ inProcess }: Traits, givenSeconds: number | undefined, onYield?: () => void): Stopwatch {
  return new Stopwatch(inProcess && givenSeconds === undefined, onYield);
}

export class Budget {
  readonly coverage: Coverage;
  /** Why the last answer was no. */
  reason: StopReason | undefined;
  readonly #limits: SearchLimits;
  readonly #stopwatch: Stopwatch;
  readonly #partition: Partition;
  // The share of the workload that is being searched.
  #workloadsLeft = 1;
  #began = 0;
  #lastState: number;
  #lastRecovery: number;
  #voidDraws = 0;
  #idleBoots = 0;
  #isHopeless = false;
  #hasFailure = false;
  #hasNews = false;

  constructor(limits: SearchLimits, stopwatch: Stopwatch, coverage = new Coverage(), partition = Partition.WHOLE) {
    this.#limits = limits;
    this.#stopwatch = stopwatch;
    this.coverage = coverage;
    this.#partition = partition;
    this.#lastState = this.#mostStates;
    this.#lastRecovery = this.#mostRecoveries;
  }

  /** A budget of only time, by the same stopwatch. */
  until(seconds: number): Budget {
    return new Budget({ seconds, signal: this.#limits.signal }, this.#stopwatch);
  }

  /** A budget of only time, counted from now. */
  fromNow(seconds: number): Budget {
    return new Budget({ seconds, signal: this.#limits.signal }, this.#stopwatch.restarted());
  }

  /** The same limits, counted from now. */
  restarted(): Budget {
    return new Budget(this.#limits, this.#stopwatch.restarted());
  }

  /** Like `fromNow`, for work that not even an interrupt may cut short. */
  regardless(seconds: number): Budget {
    return new Budget({ seconds }, this.#stopwatch.restarted());
  }

  /** For a short search within this one's time, which ends at its first failure or after so many states. */
  forFirstFailure(states: number): Budget {
    return new Budget({ ...this.#limits, states, first: true }, this.#stopwatch);
  }

  /** As much time again as this one allowed, counted from now. `isSparing` takes no more than it used. */
  onceMore(isSparing: boolean): Budget {
    const { seconds: allowed = DEFAULT_SECONDS, signal, first, seeksEveryCause, isFailingElsewhere } = this.#limits;
    const seconds = isSparing || this.coverage.stopped ? Math.min(allowed, this.#stopwatch.seconds) : allowed;
    const limits = { seconds, signal, first, seeksEveryCause, isFailingElsewhere, isOptional: true };
    return new Budget(limits, this.#stopwatch.restarted());
  }

  /** For a search that ends after so many states, or when this part of the time is over. */
  forPart(part: number, states: number): Budget {
    return new Budget({ ...this.#limits, seconds: this.#mostSeconds * part, states }, this.#stopwatch);
  }

  /** This share's part of a count. */
  shareOf(total: number): number {
    return this.#partition.shareOf(total);
  }

  /** Runs work that another process does, and that this budget does not pay for. */
  excluding<Result>(work: () => Promise<Result>): Promise<Result> {
    return this.#stopwatch.excluding(work);
  }

  get isSpent(): boolean {
    return !this.#allows(this.#stopwatch.seconds);
  }

  /** Whether to go on. A promise now and then, to let the event loop turn. */
  allowsMore(): boolean | Promise<boolean> {
    return this.#stopwatch.check(this.#allows);
  }

  /** Gives the next workload an even share of what is left. */
  shareAmong(workloadsLeft: number): void {
    const { states, recoveries } = this.coverage;
    this.#workloadsLeft = workloadsLeft;
    this.#began = this.#stopwatch.seconds;
    this.#lastState = states + Math.ceil((this.#mostStates - states) / workloadsLeft);
    this.#lastRecovery = recoveries + Math.ceil((this.#mostRecoveries - recoveries) / workloadsLeft);
    this.#voidDraws = 0;
    this.#idleBoots = 0;
    this.#isHopeless = false;
  }

  /** `isNews` if it may have another cause than the failures before it. */
  noteFailure(isNews: boolean): void {
    this.#hasFailure = true;
    this.#hasNews ||= isNews;
  }

  noteIdleBoot(): void {
    this.#idleBoots++;
  }

  noteVoidDraw(): void {
    this.#voidDraws++;
  }

  /** Whether to begin another round. `isHopeless` if the search has far more states than it can visit. */
  allowsRoundAfter(round: number, isHopeless: boolean): boolean {
    const hasSeenEnough = round >= LEAST_ROUNDS && this.coverage.states >= LEAST_STATES && !this.#hasNews;
    this.#isHopeless = isHopeless;
    this.#hasNews = false;
    if (!hasSeenEnough || !this.#mayEndEarly || (this.#isBounded && !this.#limits.isOptional)) return true;
    this.reason = 'findings';
    return false;
  }

  readonly #allows = (seconds: number): boolean => {
    const reason = this.#reasonToStop(seconds);
    if (reason) this.reason = reason;
    return !reason;
  };

  #reasonToStop(seconds: number): StopReason | undefined {
    const { states, recoveries, injected } = this.coverage;
    const { signal, first, until, isRandom } = this.#limits;
    if (signal?.aborted) return 'interrupt';
    if (until) return injected[until] || states + this.#idleBoots >= LEAST_IDLE_BOOTS ? 'states' : undefined;
    if (this.#hasVerdict && first) return 'findings';
    if (this.#limits.isOptional && this.#limits.isFailingElsewhere?.()) return 'findings';
    if (states + this.#voidDraws / VOID_DRAWS_PER_STATE >= this.#lastState) return isRandom ? 'random' : 'states';
    if (this.#idleBoots >= LEAST_IDLE_BOOTS + IDLE_BOOTS_PER_STATE * this.#mostStates) return 'states';
    if (recoveries >= this.#lastRecovery) return 'recoveries';
    if (seconds >= this.#began + (this.#mostSeconds - this.#began) / this.#workloadsLeft) return 'budget';
    return undefined;
  }

  get #hasVerdict(): boolean {
    return this.#hasFailure && (this.coverage.wrote || !this.#limits.awaitsWrite);
  }

  get #mayEndEarly(): boolean {
    const { seeksEveryCause, isFailingElsewhere } = this.#limits;
    return !seeksEveryCause && (this.#hasVerdict || isFailingElsewhere?.() === true);
  }

  get #isBounded(): boolean {
    return this.#limits.seconds !== undefined || this.#limits.states !== undefined;
  }

  get #mostSeconds(): number {
    const { seconds = Infinity, recoveries, isRandom } = this.#limits;
    if (this.#isBounded) return seconds;
    if (this.#mayEndEarly) return SHORT_SECONDS;
    if (recoveries !== undefined && !isRandom) return Infinity;
    if (this.coverage.states < FEW_STATES && this.#idleBoots === 0) return DEFAULT_SECONDS * MOST_PATIENCE;
    return this.#isHopeless ? SHORT_SECONDS : DEFAULT_SECONDS;
  }

  get #mostRecoveries(): number {
    const { recoveries = Infinity } = this.#limits;
    return this.#isBounded ? Infinity : Math.ceil(recoveries / this.#partition.count);
  }

  get #mostStates(): number {
    return this.#partition.shareOf(this.#limits.states ?? Infinity);
  }
}
