/**
 * Whether the system can still be written after a good recovery. The rule, on each disk that the leftovers can make:
 *
 * - If the state can be read in one way only, its follow-up must work.
 * - If in several, we do not know which operation is next. A follow-up that fails then counts only if it would work
 *   after every reading with no fault, or if no reading's follow-up works.
 * - Skipping the interrupted operation must work too, if the subject allows that with no fault.
 * - Between two early operations, the follow-up must also work with no `read` before it.
 * - If the recovery may write, closing at once and reopening must show a right state again.
 * - The follow-ups must hold if pages whose flush failed are evicted after them.
 */
import type { CrashView } from '../../faults/crash/crash-view.ts';
import { abandonedPagesOf, type AbandonedPage } from '../../faults/crash/eviction.ts';
import { KillView } from '../../faults/crash/kill-view.ts';
import { isStepFailure } from '../../model/observation.ts';
import type { Oracle } from '../../model/oracle.ts';
import type { Sequence } from '../../model/sequence.ts';
import type { State } from '../../model/state.ts';
import { keyOfFollowUp, type CrashState } from './crash-state.ts';
import { isDurable } from './durability.ts';
import type { Expiry } from './expiry.ts';
import { followUpsOf, mayGoUnread, sequencesAfter, skipping, type FollowUp } from './follow-up.ts';
import type { Harness } from './harness.ts';
import type { Judge } from './judge.ts';
import { Learner } from './learn.ts';
import { everyWayToSettle, type Leftovers } from './leftovers.ts';
import { recall, type CacheLeaf } from './recovery-cache.ts';
import type { FollowUpRun } from './recovery.ts';
import { failureIn } from './state-failure.ts';
import { injectedBefore } from './trace.ts';
import type { Failure } from './verdict.ts';
import type { Workload } from './workload.ts';

const TOO_MANY_MIXES =
  'The operation after a recovery reads many leftovers of the crash. Not every mix of kept, torn and lost ones was tried.';

const LONG_WORKLOAD = 200;
const LATE_OPERATION = 16;
const MOST_LATE_SKIPS = 8;
const LATE_SKIPS = `With no \`model\`, going on without an interrupted operation was tried for only a few of them, since there are over ${LONG_WORKLOAD}.`;

const SECOND_RESTART: FollowUp = { retries: [], places: [], shown: [] };

/** What is tried after any recovery that shows one state to one oracle. */
interface Plan {
  readonly before: Oracle;
  readonly followUps: readonly FollowUp[];
  readonly skip: FollowUp | undefined;
  readonly unread: FollowUp | undefined;
  /** What may show after each follow-up, once that has been worked out. */
  readonly oracles: Map<FollowUp, Oracle>;
  /** By each that is run: its key in the cache, and the keys of the states that each has rightly shown. */
  readonly proven: Map<FollowUp, { readonly key: string; readonly states: Set<string> }>;
}

/** All that is tried after one good recovery. */
interface Probe {
  readonly plan: Plan;
  readonly state: CrashState;
  readonly recovered: CacheLeaf;
  readonly restarts: boolean;
  readonly goesUnread: boolean;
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
  readonly #plans = new WeakMap<Oracle, Map<string, Plan>>();
  readonly #lateSkips = new Set<number>();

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
    const restarts = changes !== 'none' || hasWorkLeft || this.#harness.scenario.close !== undefined;
    if (!restarts && !this.#judge.knowsNextOperation) return undefined;
    const plan = this.#planFor(state, before, result);
    if (plan.followUps.length === 0 && !restarts) return undefined;
    const probe = { plan, state, recovered, restarts, goesUnread: mayGoUnread(state.crash) };
    return this.#isKnownToWork(probe) ? undefined : this.#failureOnAnyDisk(probe);
  }

  #planFor({ crash }: CrashState, before: Oracle, shown: State): Plan {
    const plans = this.#plans.get(before) ?? new Map<string, Plan>();
    const known = plans.get(shown.key);
    if (known) return known;
    const operations = this.#workload.ids.length;
    const followUps = followUpsOf(this.#judge, crash, before, shown, operations);
    const skip = followUps[0] && this.#ifAffordable(skipping(followUps[0], before, operations));
    const { inProcess, operationsStandAlone } = this.#harness.machine.traits;
    const only = followUps.length === 1 && inProcess && !operationsStandAlone ? followUps[0] : undefined;
    const unread = only && ({ isUnread: true, ...only } as const);
    const plan: Plan = { before, followUps, skip, unread, oracles: new Map(), proven: new Map() };
    const applying = [...followUps, skip, unread]
      .filter((it) => it !== undefined)
      .filter(({ places }) => places.length > 0);
    for (const followUp of [...applying, SECOND_RESTART]) {
      plan.proven.set(followUp, { key: keyOfFollowUp(this.#workload, followUp), states: new Set() });
    }
    this.#plans.set(before, plans.set(shown.key, plan));
    return plan;
  }

  /** The rule from the cache alone, which settles nearly every state: each follow-up shows what it has rightly shown before. */
  #isKnownToWork({ plan, state, recovered, restarts, goesUnread }: Probe): boolean {
    if (injectedBefore(state.crash)?.call === 'fsync' && abandonedIn(state.view)) return false;
    const ways = everyWayToSettle(state.view);
    let way = ways.next();
    for (; !way.done; way = ways.next()) {
      for (const [followUp, { key, states }] of plan.proven) {
        if ((followUp === SECOND_RESTART && !restarts) || (followUp.isUnread && !goesUnread)) continue;
        const result = recall(recovered.followedBy(key), way.value.view())?.result;
        if (!result || isStepFailure(result) || !states.has(result.key)) return false;
      }
    }
    this.#noteMixes(way.value);
    return true;
  }

  #noteMixes(wereAllTried: boolean): void {
    if (!wereAllTried) this.#harness.machine.caveats.add('leftover-mixes', TOO_MANY_MIXES);
  }

  /** With no model, each operation that is skipped costs a run of all before it, which would be quadratic. */
  #ifAffordable(skip: FollowUp | undefined): FollowUp | undefined {
    const place = skip?.skipped ?? 0;
    if (this.#harness.scenario.model || this.#workload.ids.length <= LONG_WORKLOAD || place < LATE_OPERATION)
      return skip;
    if (this.#lateSkips.size < MOST_LATE_SKIPS) this.#lateSkips.add(place);
    if (this.#lateSkips.has(place)) return skip;
    this.#harness.machine.caveats.add('late-skips', LATE_SKIPS);
    return undefined;
  }

  async #failureOnAnyDisk(probe: Probe): Promise<Failure | undefined> {
    const ways = everyWayToSettle(probe.state.view);
    let way = ways.next();
    for (; !way.done; way = ways.next()) {
      const failure = await this.#failureOn(probe, way.value);
      if (failure) return failure;
    }
    this.#noteMixes(way.value);
    return undefined;
  }

  async #failureOn(probe: Probe, { settle, view: disk }: Leftovers): Promise<Failure | undefined> {
    const { state, restarts, goesUnread } = probe;
    const { followUps, skip, unread } = probe.plan;
    const attempt: Attempt = (followUp) => this.#attempt(probe, followUp, { settle, view: disk() });
    const evicted = injectedBefore(state.crash)?.call === 'fsync' ? abandonedIn(disk()) : undefined;
    const attemptEvicting: Attempt = (followUp) => this.#attempt(probe, followUp, { settle, view: disk(), evicted });
    return (
      (await this.#failureOfReadings(followUps, attempt)) ??
      (skip && this.#isWorthSkipping(state) ? await this.#failureOfSkip(skip, attempt) : undefined) ??
      (restarts ? await attempt(SECOND_RESTART) : undefined) ??
      (unread && goesUnread ? await attempt(unread) : undefined) ??
      (evicted && (await this.#failureOfReadings(followUps, attemptEvicting)))
    );
  }

  async #attempt(
    { state, recovered, plan: { before, oracles, proven } }: Probe,
    followUp: FollowUp,
    disk: Pick<FollowUpRun, 'view' | 'settle' | 'evicted'>,
  ): Promise<Failure | undefined> {
    const { places, isUnread } = followUp;
    const {
      result: observation,
      wasCutShort,
      time,
    } = await state.followUp(recovered, { workload: this.#workload, places, isUnread, ...disk });
    const oracle =
      followUp === SECOND_RESTART
        ? before
        : (oracles.get(followUp) ?? (await this.#oracleAfter(state, before, followUp)));
    oracles.set(followUp, oracle);
    // With no state to expect, the operation would be refused after no crash too.
    if (oracle.states.length === 0 || (await this.#judge.accepts(state.crash, oracle, observation))) {
      if (!isStepFailure(observation)) proven.get(followUp)?.states.add(observation.key);
      return undefined;
    }
    const mayBeGone = wasCutShort && places.every((place) => !isDurable(this.#harness.scenario, this.#workload, place));
    if (mayBeGone && (await this.#judge.accepts(state.crash, before, observation))) return undefined;
    const after = { readAt: [recovered.time, time], followUp: places };
    if (await this.#expiry.explains(observation, oracle, state.crash, after)) return undefined;
    return { ...(await failureIn(state, this.#judge, oracle, observation, disk.view, places)), isUnread };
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
