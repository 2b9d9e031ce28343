/**
 * Whether the system can still be written after a good recovery. The rule, on each disk that the leftovers can make:
 *
 * - If the state can be read in one way only, its follow-up must work.
 * - If in several, we do not know which operation is next. A follow-up that fails then counts only if it would work
 *   after every reading with no fault, or if no reading's follow-up works.
 * - Skipping the interrupted operation must work too, if the subject allows that with no fault.
 * - If the recovery may write, closing at once and reopening must show a right state again.
 * - The follow-ups must hold if pages whose flush failed are evicted after them.
 */
import { mildest, type Choose } from '../../faults/choose.ts';
import type { CrashView } from '../../faults/crash/crash-view.ts';
import { abandonedPagesOf, type AbandonedPage } from '../../faults/crash/eviction.ts';
import { KillView } from '../../faults/crash/kill-view.ts';
import { isStepFailure } from '../../model/observation.ts';
import type { Oracle } from '../../model/oracle.ts';
import type { Sequence } from '../../model/sequence.ts';
import { NotedChoices } from './chooser.ts';
import type { CrashState } from './crash-state.ts';
import { isDurable } from './durability.ts';
import type { Expiry } from './expiry.ts';
import { followUpsOf, sequencesAfter, skipping, type FollowUp } from './follow-up.ts';
import type { Harness } from './harness.ts';
import type { Judge } from './judge.ts';
import { Learner } from './learn.ts';
import { ALL_ALIKE, Mixes } from './leftovers.ts';
import type { CacheLeaf } from './recovery-cache.ts';
import type { FollowUpRun } from './recovery.ts';
import { failureIn } from './state-failure.ts';
import { injectedBefore } from './trace.ts';
import type { Failure } from './verdict.ts';
import type { Workload } from './workload.ts';

const MOST_MIXES = 32;
const TOO_MANY_MIXES =
  'The operation after a recovery reads many leftovers of the crash. Not every mix of kept, torn and lost ones was tried.';

const SECOND_RESTART: FollowUp = { retries: [], places: [], shown: [] };

/** All that is tried after one good recovery. */
interface Probe {
  readonly state: CrashState;
  readonly recovered: CacheLeaf;
  readonly before: Oracle;
  readonly followUps: readonly FollowUp[];
  readonly skip: FollowUp | undefined;
  readonly restarts: boolean;
  /** What may show after each follow-up, once that has been worked out. */
  readonly oracles: Map<FollowUp, Oracle>;
}

type Attempt = (followUp: FollowUp) => Promise<Failure | undefined>;

// What the subject does with a sequence and no fault is learned once, whichever executor asks.
const taken = new WeakMap<Sequence, boolean>();
const keptOverRestart = new WeakMap<Sequence, boolean>();

export class Usability {
  readonly #harness: Harness;
  readonly #workload: Workload;
  readonly #judge: Judge;
  readonly #expiry: Expiry;
  readonly #learner: Learner;

  constructor(harness: Harness, workload: Workload, judge: Judge, expiry: Expiry) {
    this.#expiry = expiry;
    this.#harness = harness;
    this.#workload = workload;
    this.#judge = judge;
    this.#learner = new Learner(harness, workload);
  }

  /** `before` is the oracle that accepted the recovery. A promise only if there is something to try. */
  failureAfter(state: CrashState, recovered: CacheLeaf, before: Oracle): Promise<Failure | undefined> | undefined {
    const { result, changes, hasWorkLeft } = recovered;
    if (isStepFailure(result)) return undefined;
    const followUps = followUpsOf(this.#judge, state.crash, before, result, this.#workload.ids.length);
    const mayWrite = changes !== 'none' || hasWorkLeft || this.#harness.scenario.close !== undefined;
    if (followUps.length === 0 && !mayWrite) return undefined;
    const skip = followUps[0] && skipping(followUps[0], before, this.#workload.ids.length);
    return this.#failureOnAnyDisk({
      state,
      recovered,
      before,
      followUps,
      skip,
      restarts: mayWrite,
      oracles: new Map(),
    });
  }

  async #failureOnAnyDisk(probe: Probe): Promise<Failure | undefined> {
    const { view } = probe.state;
    for (const settle of ALL_ALIKE) {
      const settled = new NotedChoices(settle);
      const failure = await this.#failureOn(probe, settle, () => view.fork(settled.choose));
      // If no leftover was looked at, the other disks are the same one.
      if (failure || settled.isEmpty) return failure;
    }
    return this.#failureOnAnyMix(probe);
  }

  async #failureOnAnyMix(probe: Probe): Promise<Failure | undefined> {
    const mixes = new Mixes();
    for (let tried = 1; ; tried++) {
      const mix = probe.state.view.fork(mixes.choose);
      const failure = await this.#failureOn(probe, mildest, () => mix);
      if (failure) return failure;
      if (Math.max(tried, mixes.estimate) > MOST_MIXES) break;
      if (!mixes.advance()) return undefined;
    }
    if (mixes.wasRead) this.#harness.machine.caveats.add('leftover-mixes', TOO_MANY_MIXES);
    return undefined;
  }

  async #failureOn(probe: Probe, settle: Choose, disk: () => CrashView): Promise<Failure | undefined> {
    const { state, followUps, skip, restarts } = probe;
    const attempt: Attempt = (followUp) => this.#attempt(probe, followUp, { settle, view: disk() });
    const evicted = injectedBefore(state.crash)?.call === 'fsync' ? abandonedIn(disk()) : undefined;
    const attemptEvicting: Attempt = (followUp) => this.#attempt(probe, followUp, { settle, view: disk(), evicted });
    return (
      (await this.#failureOfReadings(followUps, attempt)) ??
      (skip && this.#isWorthSkipping(state) ? await this.#failureOfSkip(skip, attempt) : undefined) ??
      (restarts ? await attempt(SECOND_RESTART) : undefined) ??
      (evicted && (await this.#failureOfReadings(followUps, attemptEvicting)))
    );
  }

  async #attempt(
    { state, recovered, before, oracles }: Probe,
    followUp: FollowUp,
    disk: Pick<FollowUpRun, 'view' | 'settle' | 'evicted'>,
  ): Promise<Failure | undefined> {
    const { places } = followUp;
    const {
      result: observation,
      wasCutShort,
      time,
    } = await state.followUp(recovered, { ...disk, workload: this.#workload, places });
    const oracle =
      followUp === SECOND_RESTART
        ? before
        : (oracles.get(followUp) ?? (await this.#oracleAfter(state, before, followUp)));
    oracles.set(followUp, oracle);
    // With no state to expect, the operation would be refused after no crash too.
    if (oracle.states.length === 0 || (await this.#judge.accepts(state.crash, oracle, observation))) return undefined;
    const mayBeGone = wasCutShort && places.every((place) => !isDurable(this.#harness.scenario, this.#workload, place));
    if (mayBeGone && (await this.#judge.accepts(state.crash, before, observation))) return undefined;
    const after = { readAt: [recovered.time, time], followUp: places };
    if (await this.#expiry.explains(observation, oracle, state.crash, after)) return undefined;
    return failureIn(state, this.#judge, oracle, observation, disk.view, places);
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

/** A power cut has emptied the cache already. */
function abandonedIn(view: CrashView): AbandonedPage[] | undefined {
  const pages = view instanceof KillView ? abandonedPagesOf(view) : [];
  return pages.length > 0 ? pages : undefined;
}
