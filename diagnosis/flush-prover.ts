import { present } from '../base/invariant.ts';
import { isSubset } from '../base/lists.ts';
import type { Executor } from '../histories/execute/executor.ts';
import { lossesOf, type Loss } from '../histories/execute/losses.ts';
import { RecoveryCache } from '../histories/execute/recovery-cache.ts';
import type { Cut } from '../histories/execute/trace.ts';
import type { Failure } from '../histories/execute/verdict.ts';
import type { Budget } from '../histories/search/budget.ts';
import { find, type Found } from '../histories/search/find.ts';
import type { Goal } from '../histories/search/search.ts';
import { causeOfLoss, type Signature } from '../histories/search/signature.ts';
import { shrink, type FailingHistory } from '../histories/shrink/shrink.ts';
import { callerOf } from './calls.ts';
import { alikeModel } from './experiments/alike.ts';
import type { FlushCandidate } from './flush-candidates.ts';

/** A proof that cannot be complete ends at the first of these numbers of states that takes so many recoveries. */
const STATES_IN_PROOF = [600, 3000];
const ENOUGH_RECOVERIES = 300;

/** For the proof on the shrunk workload, and for the one on the whole. */
export interface ProofLimits {
  readonly small: Budget;
  readonly whole: Budget;
}

export interface Proof extends Found {
  readonly holds: boolean;
  readonly insertions: readonly FlushCandidate[];
}

/** Searches for one failure's cause with flushes inserted, and tells it from the causes of other findings. */
export class Prover {
  readonly #history: FailingHistory;
  readonly #whole: Executor;
  readonly #goal: Goal;
  readonly #limits: ProofLimits;
  /** What the failure lost. */
  readonly #causes: readonly string[];
  /** What each other finding needs. */
  readonly #rivals: (readonly string[])[];

  constructor(history: FailingHistory, whole: Executor, goal: Goal, others: readonly Signature[], limits: ProofLimits) {
    this.#history = history;
    this.#whole = whole;
    this.#goal = goal;
    this.#limits = limits;
    this.#causes = this.#lostIn(history.failure);
    this.#rivals = others.filter(({ stoppedAt }) => stoppedAt === undefined).map(({ causes }) => causes);
  }

  /** The losses of a failure that are this cause's. */
  culprits(failure: Failure): Loss[] {
    return lossesOf(failure).filter((loss) => this.#causes.includes(causeOfLoss(this.#whole.harness, loss)));
  }

  /** A call in a helper gets its flush only for the caller at fault, if that is enough. */
  async prove(insertions: readonly FlushCandidate[]): Promise<Proof> {
    const { effects } = this.#history.failure.crash.trace.disk.log;
    const narrow = insertions.map((it) => ({ ...it, caller: callerOf(it.effect, effects) }));
    const proof = narrow.some(({ caller }) => caller) ? await this.#proveOnBoth(narrow) : undefined;
    return proof?.holds ? proof : this.#proveOnBoth(insertions);
  }

  /** The first of these that is enough by itself, and only for its own caller. */
  async proveForOneCaller(candidates: readonly FlushCandidate[]): Promise<Proof | undefined> {
    const { effects } = this.#history.failure.crash.trace.disk.log;
    for (const candidate of candidates) {
      const caller = callerOf(candidate.effect, effects);
      const proof = caller === undefined ? undefined : await this.#proveOnBoth([{ ...candidate, caller }]);
      if (proof?.holds) return proof;
    }
    return undefined;
  }

  /** Time may run out on the whole workload, but the shrunk one must be seen through. */
  async #proveOnBoth(insertions: readonly FlushCandidate[]): Promise<Proof> {
    const { executor } = this.#history;
    const small = await this.#proveOn(executor, insertions, this.#limits.small);
    if (!small.holds || isSameWork(executor, this.#whole)) return small;
    const large = await this.#proveOn(this.#whole, insertions, this.#limits.whole);
    if (large.failure) return large;
    return large.holds || large.coverage.recoveries > small.coverage.recoveries
      ? { ...large, holds: true }
      : { ...small, isComplete: false };
  }

  async #proveOn(unpatched: Executor, insertions: readonly FlushCandidate[], budget: Budget): Promise<Proof> {
    const patch = { insertions, skipped: [] };
    const executor = unpatched.with({
      model: alikeModel(this.#history),
      sites: true,
      cache: new RecoveryCache(),
      patch,
    });
    const found = await this.#search(executor, budget);
    const { failure } = found;
    const rival = failure && (await this.#rivalIn({ executor, failure }));
    if (!rival) return { ...found, insertions };
    this.#rivals.push(rival);
    return this.#proveOn(unpatched, insertions, budget);
  }

  async #search(executor: Executor, budget: Budget): Promise<Omit<Proof, 'insertions'>> {
    for (let stage = 0; ; stage++) {
      const states = present(STATES_IN_PROOF[stage], 'the last stage ends the proof');
      const fresh = executor.with({ cache: new RecoveryCache() });
      const found = await find(fresh, this.#needsCulprit(), states, budget);
      const { failure, isComplete, coverage } = found;
      const holds = !failure && (isComplete || coverage.states >= states);
      const isLast = stage === STATES_IN_PROOF.length - 1 || coverage.recoveries >= ENOUGH_RECOVERIES;
      if (!holds || isComplete || isLast) return { ...found, holds };
    }
  }

  #needsCulprit(): (failure: Failure) => boolean {
    // At each cut "all kept" comes first. If that fails, what else is lost there is beside the point.
    const failingAnyway = new WeakSet<Cut>();
    return (failure) => {
      const lost = this.#lostIn(failure);
      if (lost.length === 0) failingAnyway.add(failure.crash.cut);
      if (failure.kind !== this.#history.failure.kind || failingAnyway.has(failure.crash.cut)) return false;
      const hasOtherCause = this.#rivals.some((rival) => !isSubset(rival, this.#causes) && isSubset(rival, lost));
      return !hasOtherCause && lost.some((cause) => this.#causes.includes(cause));
    };
  }

  /** A shard, or a search that was cut short, does not know every other cause. Shrinking brings it out. */
  async #rivalIn(found: FailingHistory): Promise<string[] | undefined> {
    if (isSubset(this.#lostIn(found.failure), this.#causes)) return undefined;
    const needed = this.#lostIn((await shrink(found, this.#goal.isWanted, this.#limits.small)).failure);
    return needed.length > 0 && !needed.some((cause) => this.#causes.includes(cause)) ? needed : undefined;
  }

  #lostIn(failure: Failure): string[] {
    return lossesOf(failure).map((loss) => causeOfLoss(this.#whole.harness, loss));
  }
}

function isSameWork({ workload: a }: Executor, { workload: b }: Executor): boolean {
  return a.ids.length === b.ids.length && a.operations.every((operation, place) => operation === b.operations[place]);
}
