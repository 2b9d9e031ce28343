/**
 * Finds the fewest flushes that remove a finding, by experiment. It inserts a flush for something that the history lost,
 * searches again, and goes on with whatever still fails. What comes out is proven by that last search.
 */
import { present } from '../base/invariant.ts';
import { isSubset } from '../base/lists.ts';
import { nameOf, type Effect } from '../faults/disk/effects.ts';
import type { Flush } from '../formats/report.ts';
import type { Executor } from '../histories/execute/executor.ts';
import { lossesOf, type Loss } from '../histories/execute/losses.ts';
import { flushedPath, keyOfCall, type Insertion } from '../histories/execute/flush-patch.ts';
import { RecoveryCache } from '../histories/execute/recovery-cache.ts';
import type { Shapes } from '../histories/execute/shapes.ts';
import { crashesUpTo, injectedBefore, type Cut } from '../histories/execute/trace.ts';
import type { Failure } from '../histories/execute/verdict.ts';
import type { Budget } from '../histories/search/budget.ts';
import { find, type Found } from '../histories/search/find.ts';
import type { Goal } from '../histories/search/search.ts';
import { causeOfLoss, type Signature } from '../histories/search/signature.ts';
import { shrink, type FailingHistory } from '../histories/shrink/shrink.ts';
import { callerOf, isSameCall, stackOf } from './calls.ts';
import { alikeModel } from './experiments/alike.ts';
import { stepOf } from './timeline.ts';

const MOST_INSERTIONS = 6;
/** A proof that cannot be complete ends at the first of these numbers of states that takes so many recoveries. */
const STATES_IN_PROOF = [600, 3000];
const ENOUGH_RECOVERIES = 300;

export interface Repair extends Pick<Found, 'isComplete' | 'sawOthers'> {
  readonly flushes: readonly Flush[];
  /** Of the call that each follows. */
  readonly stacks: readonly (readonly string[])[];
  /** Of the search that proved it. */
  readonly recoveries: number;
}

/** For the proof on the shrunk workload, and for the one on the whole. */
export interface ProofLimits {
  readonly small: Budget;
  readonly whole: Budget;
}

interface FlushCandidate extends Insertion {
  readonly effect: Effect;
}

interface Proof extends Found {
  readonly holds: boolean;
  readonly insertions: readonly FlushCandidate[];
}

/** The fewest flushes with which the whole workload no longer shows a failure's cause, if any do that. */
export async function repairByFlushes(
  history: FailingHistory,
  whole: Executor,
  goal: Goal,
  otherFindings: readonly Signature[],
  limits: ProofLimits,
): Promise<Repair | undefined> {
  // A history has one I/O fault, so a second flush beside the one that failed would seem to help.
  if (injectedBefore(history.failure.crash)?.call === 'fsync') return undefined;
  const prover = new Prover(history, whole, goal, otherFindings, limits);
  const kill = crashesUpTo(history.failure.crash).findLast(({ cut }) => cut.crash === 'kill')?.cut;
  const candidatesOf = (loss: Loss): FlushCandidate[] => {
    const { shapes } = whole.harness;
    const isByFile = loss.effect.type === 'name' && whole.model.rules['fsync-needs-write-access'];
    const among = (end: number): FlushCandidate[] =>
      isByFile ? fileFlushesForName(loss, shapes, end) : candidatesFor(loss, shapes, end);
    const inherited = kill ? among(Math.min(kill.effects, loss.view.cut)).slice(0, 1) : [];
    return [...inherited.map((it) => ({ ...it, atOpen: true })), ...among(loss.view.cut)];
  };

  let chosen: FlushCandidate[] = [];
  const isUntried = ({ key, target, atOpen }: FlushCandidate): boolean =>
    !chosen.some((it) => it.key === key && it.target === target && it.atOpen === atOpen);
  let proof: Proof | undefined;
  for (let failure: Failure | undefined = history.failure; failure; failure = proof.failure) {
    const next = prover.culprits(failure).flatMap(candidatesOf).find(isUntried);
    if (!next || chosen.length === MOST_INSERTIONS) return undefined;
    chosen.push(next);
    proof = await prover.prove(chosen);
  }
  if (!proof?.holds) return undefined;

  // The last one was needed, but it may have made earlier ones spare.
  for (const candidate of chosen.slice(0, -1)) {
    const fewer = chosen.filter((other) => other !== candidate);
    const without = await prover.prove(fewer);
    if (!without.holds) continue;
    chosen = fewer;
    proof = without;
  }
  // A flush in a helper may be proven for all its callers, while another of the lost calls shows the one that needs it.
  const [only, ...more] = proof.insertions;
  if (only && more.length === 0 && !only.caller && !only.atOpen) {
    const isTwin = (it: FlushCandidate): boolean =>
      it.key === only.key && !it.atOpen && !isSameCall(it.effect, only.effect);
    const twins = prover.culprits(history.failure).flatMap(candidatesOf).filter(isTwin);
    proof = (await prover.proveForOneCaller(twins)) ?? proof;
  }
  const { isComplete, sawOthers, coverage } = proof;
  const insertions = proof.insertions.map((it) => sited(it, history));
  const stacks = insertions.map(({ effect }) => stackOf(effect));
  return {
    flushes: insertions.map((it) => flushOf(it, history.failure)),
    stacks,
    isComplete,
    sawOthers,
    recoveries: coverage.recoveries,
  };
}

/** Searches for one failure's cause with flushes inserted, and tells it from the causes of other findings. */
class Prover {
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

/** A native program's proofs run with no sites, so a call that came up in one is told as the history has it. */
function sited(candidate: FlushCandidate, { executor, failure }: FailingHistory): FlushCandidate {
  const isTwin = (effect: Effect): boolean => keyOfCall(executor.harness.shapes, effect) === candidate.key;
  const twin = candidate.effect.site ? undefined : failure.crash.trace.disk.log.effects.findLast(isTwin);
  return twin?.site ? { ...candidate, effect: twin } : candidate;
}

function isSameWork({ workload: a }: Executor, { workload: b }: Executor): boolean {
  return a.ids.length === b.ids.length && a.operations.every((operation, place) => operation === b.operations[place]);
}

function flushOf({ effect, target, caller, atOpen }: FlushCandidate, failure: Failure): Flush {
  const made = target === 'added' && !atOpen ? mkdirsWith(effect, failure) : [];
  const after = made.at(-1) ?? effect;
  const above = made.slice(0, -1).map((it) => flushedPath(it, target));
  return {
    target: target === 'file' ? 'file' : 'directory',
    path: flushedPath(after, target),
    ...(above.length > 0 && { above }),
    after: stepOf(effect),
    ...(caller && { caller }),
    ...(atOpen && { atOpen }),
  };
}

/** The directories that one recursive mkdir makes, from the top down. A proof flushes after each, since they share a line. */
function mkdirsWith(effect: Effect, { crash }: Failure): Effect[] {
  const isNested = (a: Effect, b: Effect): boolean => `${a.path}/`.startsWith(`${b.path}/`);
  const isAlong = (it: Effect): boolean => isSameCall(it, effect) && (isNested(it, effect) || isNested(effect, it));
  const made = effect.call === 'mkdir' && effect.site ? crash.trace.disk.log.effects.filter(isAlong) : [];
  const deepest = made.at(-1);
  const once = new Map(made.filter((it) => deepest && isNested(deepest, it)).map((it) => [it.path, it]));
  return [...once.values()];
}

/** Where, before the place `end` in the log, to flush what was lost: as late as can be, so that one flush covers most, or else right away. */
function candidatesFor({ effect, view }: Loss, shapes: Shapes, end: number): FlushCandidate[] {
  const candidate = (after: Effect, target: Insertion['target']): FlushCandidate => ({
    key: keyOfCall(shapes, after),
    target,
    effect: after,
  });
  const effects = view.log.effects.slice(0, end).filter(({ call }) => call !== 'revert');
  if (effect.type !== 'name') {
    const isChange = (it: Effect): boolean =>
      (it.type === 'write' || it.type === 'resize') && 'inode' in effect && it.inode === effect.inode;
    return effects
      .filter(isChange)
      .slice(-3)
      .reverse()
      .map((it) => candidate(it, 'file'));
  }
  if (!effects.includes(effect)) return [];
  return (['added', 'removed'] as const).flatMap((side) => {
    const directory = effect[side]?.directory;
    if (!directory || (side === 'removed' && directory === effect.added?.directory)) return [];
    // A rename is usually the commit point, and a flush after it is too late for what came before.
    const later = effects.slice(effects.indexOf(effect) + 1);
    const commit = later.findIndex((it) => it.type === 'name' && it.to !== undefined && it.added && it.removed);
    const sibling = (effect.removed && effect.added ? [] : later.slice(0, commit < 0 ? undefined : commit)).findLast(
      (it) => it.type === 'name' && it[side]?.directory === directory,
    );
    return [...(sibling ? [candidate(sibling, side)] : []), candidate(effect, side)];
  });
}

/** Where no directory can be flushed, a name is kept by flushing its file, and a new directory by flushing a file in it. */
function fileFlushesForName({ effect, view }: Loss, shapes: Shapes, end: number): FlushCandidate[] {
  const later = view.log.effects.slice(view.log.effects.indexOf(effect), end);
  const isInside = (it: Effect): boolean => effect.call === 'mkdir' && nameOf(it).startsWith(`${effect.path}/`);
  const namings = later.filter(
    (it) => it.type === 'name' && it.added && it.inode.kind === 'file' && (it === effect || isInside(it)),
  );
  // One flush after a new file's last write keeps its name and its bytes.
  const written = later.findLast((it) => it.type === 'write' && effect.call === 'create' && it.path === effect.path);
  return [...(written ? [written] : []), ...namings.slice(0, 1)].map((after) => ({
    key: keyOfCall(shapes, after),
    target: 'file',
    effect: after,
  }));
}
