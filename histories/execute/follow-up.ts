/**
 * A recovery that shows the right state may still have left the system unusable: a stale lock, a torn tail that swallows
 * the next record. So a follow-up applies one more operation, closes, reopens and reads again. This file says which.
 */
import type { Expectations } from '../../model/expectations.ts';
import type { Oracle } from '../../model/oracle.ts';
import type { Sequence } from '../../model/sequence.ts';
import type { State } from '../../model/state.ts';
import type { Judge } from './judge.ts';
import { isAtRest, owedAt, type Crash } from './trace.ts';

export interface FollowUp {
  readonly retries: readonly number[];
  /** The retries, and then perhaps the first operation that the recovered state lacks. */
  readonly places: readonly number[];
  /** The sequences that give the recovered state. */
  readonly shown: readonly Sequence[];
  /** An operation that was begun and does not show, if the caller goes on without it. It may still take effect. */
  readonly skipped?: number;
  /** Whether it comes straight after `open`, with no `read` in between. */
  readonly isUnread?: true;
}

/** A system may load its data only when it is first read. That shows early, so only this many operations are tried so. */
const MOST_UNREAD = 8;

/** One follow-up for each reading of the recovered state. */
export function followUpsOf(judge: Judge, crash: Crash, oracle: Oracle, state: State, operations: number): FollowUp[] {
  if (!judge.knowsNextOperation) return [];
  const matches = oracle.shown(state);
  // A predicate may accept a state that an operation passes through. Retrying the operation must then complete it.
  const shown = matches.length > 0 ? matches : oracle.sequences.slice(-1);
  const followUps = new Map<string, FollowUp>();
  for (const sequence of shown) {
    const retries = judge.retriesAfter(crash, oracle, sequence);
    const isRetryEnough = retries.some((place) => !sequence.has(place));
    const hasNext = !isRetryEnough && judge.contract.comparesStates && sequence.firstLacking < operations;
    const places = hasNext ? [...retries, sequence.firstLacking] : retries;
    followUps.set(places.join(), { retries, places, shown });
  }
  return followUps.size === 1 && followUps.has('') ? [] : [...followUps.values()];
}

/**
 * The follow-up of a caller that gives up the interrupted operation and applies the next. Writing the same bytes over a
 * leftover hides what other bytes would bring out.
 */
export function skipping({ retries, shown }: FollowUp, oracle: Oracle, operations: number): FollowUp | undefined {
  const skipped = shown[0]?.firstLacking;
  if (skipped === undefined || retries.length > 0) return undefined;
  const hasSkipped = (sequence: Sequence): boolean => sequence.has(skipped);
  if (!oracle.sequences.some(hasSkipped) || shown.some(hasSkipped)) return undefined;
  let next = skipped + 1;
  while (shown.some((sequence) => sequence.has(next))) next++;
  return next < operations ? { retries, places: [next], shown, skipped } : undefined;
}

/** A follow-up with no `read` before it is tried between the first operations, with no other fault. */
export function mayGoUnread(crash: Crash): boolean {
  const { trace, cut } = crash;
  if (trace.after || trace.injected || !isAtRest(trace, cut.marks)) return false;
  const { acknowledged } = owedAt(crash);
  return acknowledged > 0 && acknowledged <= MOST_UNREAD;
}

/** What may show after a follow-up in this boot. An operation that is retried counts exactly once. */
export function sequencesAfter(
  { retries, places, shown, skipped }: FollowUp,
  before: Oracle,
  expectations: Expectations,
  boot: number,
): Sequence[] {
  const pending = skipped === undefined ? retries : [skipped];
  const hasPending = (sequence: Sequence): boolean => pending.length > 0 && pending.every((it) => sequence.has(it));
  const followed = (sequence: Sequence, place: number): Sequence => {
    const countsOnce = skipped !== undefined || retries.includes(place);
    return countsOnce && sequence.has(place) ? sequence : expectations.extend(sequence, place, boot);
  };
  return [...new Set([...shown, ...before.sequences.filter(hasPending)].map((from) => places.reduce(followed, from)))];
}
