import type { Choose } from '../../faults/choose.ts';
import { Oracle } from '../../model/oracle.ts';
import type { Sequence } from '../../model/sequence.ts';
import type { State } from '../../model/state.ts';
import { retriesAfter } from './boot.ts';
import { isWeak, type Crash } from './stage.ts';
import { learn } from './learn.ts';
import type { Trial } from './trial.ts';

/** What to apply after a good recovery, to see that the system is usable. */
export interface FollowUp {
  readonly retries: readonly number[];
  /** The retries, and then perhaps the first operation that the recovered state lacks. */
  readonly places: readonly number[];
  /** The sequences that give the recovered state. */
  readonly shown: readonly Sequence[];
  /** An operation that was begun and does not show, if the caller goes on without it. It may still take effect. */
  readonly abandoned?: number;
  /** What may show afterwards, once that has been worked out. */
  oracle?: Oracle;
}

const kept: Choose = () => 0;
const lost: Choose = (options, topic) => (topic === 'corruption' || topic === 'fill' ? 0 : options - 1);
const leftoversTorn: Choose = (options, topic) =>
  topic === 'removed' || topic === 'size' ? Math.floor(options / 2) : 0;
const leftoversEmpty: Choose = (options, topic) =>
  topic === 'added' || topic === 'removed' ? 0 : lost(options, topic);
const leftoversBlank: Choose = (options, topic) => (topic === 'data' ? options - 1 : 0);

/** A follow-up touches leftovers, and branching on them would be exponential. It settles open choices in these ways. */
export const WAYS: readonly Choose[] = [kept, lost, leftoversTorn, leftoversEmpty, leftoversBlank];

/** One follow-up for each reading of the state. */
export function followUpsOf(trial: Trial, crash: Crash, oracle: Oracle, state: State): FollowUp[] {
  const isCustom = typeof trial.settings.promise === 'function';
  if (isCustom && !trial.lab.source.scenario.idempotent) return [];
  const shown = oracle.shown(state);
  const followUps = new Map<string, FollowUp>();
  for (const sequence of shown) {
    const retries = retriesAfter(trial, crash, oracle, sequence);
    const writes = retries.some((place) => !sequence.has(place));
    const hasNext = !writes && !isCustom && sequence.firstLacking < trial.workload.ids.length;
    const places = hasNext ? [...retries, sequence.firstLacking] : retries;
    followUps.set(places.join(), { retries, places, shown });
  }
  return followUps.size === 1 && followUps.has('') ? [] : [...followUps.values()];
}

/** A caller that does not retry. Writing the same bytes over a leftover hides what another write would bring out. */
export function movingOn({ workload }: Trial, oracle: Oracle, followUps: readonly FollowUp[]): FollowUp | undefined {
  const { retries, shown } = followUps[0]!;
  const abandoned = shown[0]!.firstLacking;
  const isIn = (sequence: Sequence): boolean => sequence.has(abandoned);
  if (retries.length > 0 || !oracle.sequences.some(isIn) || shown.some(isIn)) return undefined;
  let next = abandoned + 1;
  while (shown.some((sequence) => sequence.has(next))) next++;
  return next < workload.ids.length ? { retries, places: [next], shown, abandoned } : undefined;
}

const restored = new WeakMap<Sequence, boolean>();

/** Whether, with no fault, the subject lets that operation be left out, and keeps the next one over a restart. */
export async function mayMoveOn({ lab, workload, expectations }: Trial, { places, shown }: FollowUp): Promise<boolean> {
  for (const from of shown) {
    const sequence = expectations.extend(from, places[0]!, from.boot);
    if (!restored.has(sequence)) {
      const state = await learn(lab, workload, sequence, { reopens: true });
      restored.set(sequence, state !== undefined && state.key === (await expectations.after(sequence))?.key);
    }
    if (!restored.get(sequence)) return false;
  }
  return true;
}

const possible = new WeakMap<Sequence, boolean>();

/** Whether the subject takes the follow-up with no fault, whichever of the sequences really came before it. */
export async function suitsEveryReading({ lab, workload }: Trial, { places, shown }: FollowUp): Promise<boolean> {
  for (const from of shown) {
    const sequence = places.reduce((longer, place) => longer.plus(place, 1), from);
    if (!possible.has(sequence)) possible.set(sequence, (await learn(lab, workload, sequence)) !== undefined);
    if (!possible.get(sequence)) return false;
  }
  return true;
}

/** What may show after the follow-up and a clean reopen. A retried operation counts exactly once. */
export function oracleAfter(
  trial: Trial,
  crash: Crash,
  before: Oracle,
  { retries, places, shown, abandoned }: FollowUp,
): Promise<Oracle> {
  const { expectations, settings } = trial;
  const boot = crash.stage.number + 1;
  const pending = abandoned === undefined ? retries : [abandoned];
  const complete =
    pending.length === 0 ? [] : before.sequences.filter((one) => pending.every((place) => one.has(place)));
  const sequences = [...shown, ...complete].map((from) =>
    places.reduce(
      (sequence, place) =>
        (abandoned !== undefined || retries.includes(place)) && sequence.has(place)
          ? sequence
          : expectations.extend(sequence, place, boot),
      from,
    ),
  );
  return Oracle.of(expectations, settings.promise, {
    sequences: [...new Set(sequences)],
    weak: isWeak(crash),
    corrupt: crash.cut.crash === 'corrupt',
  });
}
