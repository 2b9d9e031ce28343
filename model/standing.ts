import type { Expectations } from './expectations.ts';
import type { Sequence } from './sequence.ts';

/** What the subject told its caller. */
export type Mark =
  | { readonly type: 'began' | 'acknowledged' | 'failed'; readonly operation: number }
  | { readonly type: 'recovered'; readonly shown: readonly Sequence[] };

/** What the subject owes at one moment of a history. */
export interface Standing {
  readonly boot: number;
  /** The sequences that the running system may be in. */
  readonly firm: readonly Sequence[];
  /** What was allowed at the last crash. Reading acknowledges nothing, so these stand until an operation does. */
  readonly loose: readonly Sequence[];
  /** Sequences dropped for a twin with the same state. Their beginnings are still earlier states. */
  readonly merged: readonly Sequence[];
  /** What an acknowledgement ruled out by making firm what was only read. If its flush was dropped, they are back. */
  readonly unsettled: readonly Sequence[];
  readonly inFlight: readonly number[];
  /** In flight now or at an earlier crash, and not yet retried: what a caller would retry. */
  readonly doubtful: readonly number[];
  readonly acknowledged: number;
}

/** Overlapping operations allow more orders than can be checked. */
export class TooManyOrders extends Error {}

export const MOST_ORDERS = 50_000;
const MERGE_FROM = 8;

export function firstStanding(empty: Sequence): Standing {
  return { boot: 1, firm: [empty], loose: [], merged: [], unsettled: [], inFlight: [], doubtful: [], acknowledged: 0 };
}

export function afterCrash(standing: Standing, allowed: readonly Sequence[]): Standing {
  return { ...standing, boot: standing.boot + 1, firm: [], loose: allowed, inFlight: [] };
}

export async function afterMark(standing: Standing, mark: Mark, expectations: Expectations): Promise<Standing> {
  if (mark.type === 'recovered') return { ...standing, firm: mark.shown };
  const { operation } = mark;
  const isOther = (other: number): boolean => other !== operation;
  if (mark.type === 'began') {
    const doubtful = [...standing.doubtful.filter(isOther), operation];
    return { ...standing, inFlight: [...standing.inFlight, operation], doubtful };
  }

  const inFlight = standing.inFlight.filter(isOther);
  const done = async (from: readonly Sequence[]): Promise<Sequence[]> =>
    (await orders(standing, from, expectations, operation)).filter((sequence) => sequence.has(operation));
  if (mark.type === 'failed') {
    const [firm, loose] = [new Set(standing.firm), new Set(standing.loose)];
    for (const either of [firm, loose]) for (const sequence of await done([...either])) either.add(sequence);
    return { ...standing, firm: [...firm], loose: [...loose], inFlight, doubtful: standing.doubtful.filter(isOther) };
  }
  const all = await done(standing.firm);
  const firm = all.length < MERGE_FROM ? all : await withoutTwins(all, expectations);
  const kept = new Set(firm);
  const merged = firm === all ? standing.merged : [...standing.merged, ...all.filter((one) => !kept.has(one))];
  return {
    ...standing,
    firm,
    loose: [],
    merged,
    unsettled:
      standing.loose.length === 0 ? standing.unsettled : [...standing.unsettled, ...(await done(standing.loose))],
    inFlight,
    doubtful: inFlight,
    acknowledged: standing.acknowledged + 1,
  };
}

/** Every sequence that a recovery may show under the durable promise. */
export function allowedSequences(standing: Standing, expectations: Expectations): Promise<Sequence[]> {
  return orders(standing, [...standing.firm, ...standing.loose], expectations);
}

/** The sequences, followed by operations in flight in any number and order. Nothing follows `last`. */
async function orders(
  { inFlight, boot }: Standing,
  from: readonly Sequence[],
  expectations: Expectations,
  last?: number,
): Promise<Sequence[]> {
  const all = new Set(from);
  for (let level = [...all]; level.length > 0;) {
    const longer: Sequence[] = [];
    for (const sequence of level) {
      if (last !== undefined && sequence.has(last)) continue;
      for (const operation of inFlight) {
        if (!sequence.has(operation)) longer.push(expectations.extend(sequence, operation, boot));
      }
    }
    level = longer.length < MERGE_FROM ? longer : await withoutTwins(longer, expectations);
    for (const sequence of level) all.add(sequence);
    if (all.size > MOST_ORDERS) throw new TooManyOrders();
  }
  return [...all];
}

/** Keeps one of the sequences that have the same operations, state and outlook, and none that cannot happen. */
async function withoutTwins(sequences: readonly Sequence[], expectations: Expectations): Promise<Sequence[]> {
  const alike = new Map<string, Sequence[]>();
  for (const sequence of sequences) {
    const state = await expectations.after(sequence);
    const key = `${sequence.members} ${state?.key}`;
    if (state && !alike.get(key)?.push(sequence)) alike.set(key, [sequence]);
  }
  const distinct: Sequence[] = [];
  for (const twins of alike.values()) distinct.push(...(await expectations.distinct(twins)));
  return distinct;
}
