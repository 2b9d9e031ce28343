/**
 * Whether the system can still be written after a good recovery. The rule, on each disk that the leftovers can make:
 *
 * - If the state can be read in one way only, its follow-up must work.
 * - If in several, we do not know which operation is next. A follow-up that fails then counts only if it would work
 *   after every reading with no fault, or if no reading's follow-up works.
 * - Skipping the interrupted operation must work too, if the subject allows that with no fault.
 */
import type { Choose } from '../../faults/choose.ts';
import type { Oracle } from '../../model/oracle.ts';
import type { Sequence } from '../../model/sequence.ts';
import type { CrashState } from './crash-state.ts';
import { LEFTOVERS, sequencesAfter, skipping, type FollowUp } from './follow-up.ts';
import type { Harness } from './harness.ts';
import type { Judge } from './judge.ts';
import { Learner } from './learn.ts';
import type { CacheLeaf } from './recovery-cache.ts';
import { failureIn } from './state-failure.ts';
import type { Failure } from './verdict.ts';
import type { Workload } from './workload.ts';

type Attempt = (followUp: FollowUp) => Promise<Failure | undefined>;

// What the subject does with a sequence and no fault is learned once, whichever executor asks.
const taken = new WeakMap<Sequence, boolean>();
const keptOverRestart = new WeakMap<Sequence, boolean>();

export class Usability {
  readonly #harness: Harness;
  readonly #workload: Workload;
  readonly #judge: Judge;
  readonly #learner: Learner;

  constructor(harness: Harness, workload: Workload, judge: Judge) {
    this.#harness = harness;
    this.#workload = workload;
    this.#judge = judge;
    this.#learner = new Learner(harness, workload);
  }

  /** `before` is the oracle that accepted the recovery. */
  async failureAfter(
    state: CrashState,
    recovered: CacheLeaf,
    before: Oracle,
    followUps: readonly FollowUp[],
  ): Promise<Failure | undefined> {
    const skip = followUps[0] && skipping(followUps[0], before, this.#workload.ids.length);
    const oracles = new Map<FollowUp, Oracle>();
    const attemptOn =
      (leftovers: Choose, settled: number[]): Attempt =>
      async (followUp) => {
        const { places } = followUp;
        const { observation, view } = await state.followUp(recovered, this.#workload, places, leftovers, settled);
        const oracle = oracles.get(followUp) ?? (await this.#oracleAfter(state, before, followUp));
        oracles.set(followUp, oracle);
        // With no state to expect, the operation would be refused after no crash too.
        if (oracle.states.length === 0 || (await this.#judge.accepts(state.crash, oracle, observation)))
          return undefined;
        return failureIn(state, this.#judge, oracle, observation, view, places);
      };

    for (const leftovers of LEFTOVERS) {
      const settled: number[] = [];
      const attempt = attemptOn(leftovers, settled);
      const failure =
        (await this.#failureOfReadings(followUps, attempt)) ??
        (skip && this.#isWorthSkipping(state) ? await this.#failureOfSkip(skip, attempt) : undefined);
      // If no leftover was looked at, the other disks are the same one.
      if (failure || settled.length === 0) return failure;
    }
    return undefined;
  }

  async #failureOfReadings(followUps: readonly FollowUp[], attempt: Attempt): Promise<Failure | undefined> {
    const failures: Failure[] = [];
    for (const followUp of followUps) {
      const found = followUp.places.length > 0 ? await attempt(followUp) : undefined;
      if (!found) continue;
      const failure = (found.kind === 'partial' && (await this.#asDuplicate(followUp, attempt))) || found;
      if (followUps.length > 1 && (await this.#suitsEveryReading(followUp))) return failure;
      failures.push(failure);
    }
    return failures.length === followUps.length ? failures[0] : undefined;
  }

  async #failureOfSkip(skip: FollowUp, attempt: Attempt): Promise<Failure | undefined> {
    const failure = await attempt(skip);
    return failure && (await this.#allowsSkip(skip)) ? failure : undefined;
  }

  /** Where a boot is dear, skipping is kept for what it catches most: a short write over a longer leftover. */
  #isWorthSkipping(state: CrashState): boolean {
    return this.#harness.machine.traits.inProcess || state.wasOverwritten;
  }

  /**
   * A learned model has no state for an operation that counts twice if, with no fault, the subject ignores a repeat.
   * So see whether it is enough to retry what had taken effect.
   */
  async #asDuplicate({ retries, shown }: FollowUp, attempt: Attempt): Promise<Failure | undefined> {
    const isRepeat = retries.length > 0 && shown.every((sequence) => retries.every((place) => sequence.has(place)));
    if (!isRepeat || this.#harness.scenario.model) return undefined;
    const failure = await attempt({ retries, places: retries, shown });
    return failure?.kind === 'partial' ? { ...failure, kind: 'duplicated' } : undefined;
  }

  /** Whether the subject takes the follow-up with no fault, whichever of the sequences really came before it. */
  async #suitsEveryReading({ places, shown }: FollowUp): Promise<boolean> {
    for (const from of shown) {
      const sequence = places.reduce((longer, place) => longer.plus(place, 1), from);
      if (!taken.has(sequence)) taken.set(sequence, (await this.#learner.after(sequence)) !== undefined);
      if (!taken.get(sequence)) return false;
    }
    return true;
  }

  /** Whether, with no fault, the subject lets that operation be left out, and keeps the next one over a restart. */
  async #allowsSkip({ places, shown }: FollowUp): Promise<boolean> {
    const { expectations } = this.#judge;
    for (const from of shown) {
      const sequence = places.reduce((longer, place) => expectations.extend(longer, place, from.boot), from);
      if (!keptOverRestart.has(sequence)) {
        const state = await this.#learner.afterRestart(sequence);
        keptOverRestart.set(sequence, state !== undefined && state.key === (await expectations.after(sequence))?.key);
      }
      if (!keptOverRestart.get(sequence)) return false;
    }
    return true;
  }

  #oracleAfter({ crash }: CrashState, before: Oracle, followUp: FollowUp): Promise<Oracle> {
    const sequences = sequencesAfter(followUp, before, this.#judge.expectations, crash.trace.number + 1);
    return this.#judge.oracleFor(crash, sequences);
  }
}
