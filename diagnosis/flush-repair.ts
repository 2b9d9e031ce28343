/**
 * Finds the fewest flushes that remove a finding, by experiment. It inserts a flush for something that the history lost,
 * searches again, and goes on with whatever still fails. What comes out is proven by that last search.
 */
import type { Effect } from '../faults/disk/effects.ts';
import type { Flush } from '../formats/report.ts';
import type { Executor } from '../histories/execute/executor.ts';
import { flushedPath, keyOfCall } from '../histories/execute/flush-patch.ts';
import type { Loss } from '../histories/execute/losses.ts';
import { crashesUpTo, injectedBefore } from '../histories/execute/trace.ts';
import type { Failure } from '../histories/execute/verdict.ts';
import type { Found } from '../histories/search/find.ts';
import type { Goal } from '../histories/search/search.ts';
import type { Signature } from '../histories/search/signature.ts';
import type { FailingHistory } from '../histories/shrink/shrink.ts';
import { isSameCall, stackOf } from './calls.ts';
import { flushCandidates, type FlushCandidate } from './flush-candidates.ts';
import { Prover, type Proof, type ProofLimits } from './flush-prover.ts';
import { stepOf } from './timeline.ts';

const MOST_INSERTIONS = 6;

export interface Repair extends Pick<Found, 'isComplete' | 'sawOthers'> {
  readonly flushes: readonly Flush[];
  /** Of the call that each follows. */
  readonly stacks: readonly (readonly string[])[];
  /** Of the search that proved it. */
  readonly recoveries: number;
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
  const candidatesOf = (loss: Loss): FlushCandidate[] => flushCandidates(whole, loss, kill);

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

/** A native program's proofs run with no sites, so a call that came up in one is told as the history has it. */
function sited(candidate: FlushCandidate, { executor, failure }: FailingHistory): FlushCandidate {
  const isTwin = (effect: Effect): boolean => keyOfCall(executor.harness.shapes, effect) === candidate.key;
  const twin = candidate.effect.site ? undefined : failure.crash.trace.disk.log.effects.findLast(isTwin);
  return twin?.site ? { ...candidate, effect: twin } : candidate;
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
