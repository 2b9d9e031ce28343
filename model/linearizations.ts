/**
 * A linearizability checker that runs forwards. It reads the invocations and acknowledgements of a history one by one,
 * and keeps every order in which the operations can have taken effect so far. An operation that was acknowledged is in
 * all of them; one that is in flight, or that failed, is in some. A recovery must show the state of one such order.
 */
import { CannotCheck } from '../base/cannot-check.ts';
import { append } from '../base/lists.ts';
import type { Expectations } from './expectations.ts';
import type { Sequence } from './sequence.ts';

/** What passed between the subject and its caller. Operations go by their place in the workload. */
export type Exchange =
  | { readonly type: 'began' | 'failed'; readonly operation: number }
  | { readonly type: 'acknowledged'; readonly operation: number; readonly isRevocable?: boolean }
  | { readonly type: 'recovered'; readonly shown: readonly Sequence[]; readonly isUnread?: boolean };

/** What the subject owes at one moment of a history. */
export interface Linearizations {
  readonly boot: number;
  /** The sequences that the running system may be in. */
  readonly possible: readonly Sequence[];
  /** What was allowed at the last crash. Reading acknowledges nothing, so these stand until an operation does. */
  readonly unconfirmed: readonly Sequence[];
  /** What a crash may go back to, since the acknowledgements after it promised no durability. */
  readonly revocable: readonly Sequence[];
  /** Sequences dropped for an equivalent one. Their beginnings are still earlier states. */
  readonly merged: readonly Sequence[];
  /** What an acknowledgement ruled out by confirming what was only read. If its flush was dropped, they are back. */
  readonly ruledOut: readonly Sequence[];
  readonly inFlight: readonly number[];
  /** In flight now or at an earlier crash, and not yet retried: what a caller would retry. */
  readonly indeterminate: readonly number[];
  readonly acknowledged: number;
}

const MOST_ORDERS = 50_000;
/** Merging needs the state of each sequence, which may cost a run. Fewer sequences than this are not worth it. */
const MERGE_FROM = 8;

export function atStart(empty: Sequence): Linearizations {
  return {
    boot: 1,
    possible: [empty],
    unconfirmed: [],
    revocable: [],
    merged: [],
    ruledOut: [],
    inFlight: [],
    indeterminate: [],
    acknowledged: 0,
  };
}

export function afterCrash(before: Linearizations, allowed: readonly Sequence[]): Linearizations {
  return { ...before, boot: before.boot + 1, possible: [], unconfirmed: allowed, revocable: [], inFlight: [] };
}

export function afterExchange(
  before: Linearizations,
  exchange: Exchange,
  expectations: Expectations,
): Linearizations | Promise<Linearizations> {
  switch (exchange.type) {
    case 'recovered':
      return { ...before, possible: exchange.shown };
    case 'began':
      return afterInvocation(before, exchange.operation);
    case 'failed':
      return afterFailure(before, exchange.operation, expectations);
    case 'acknowledged':
      return afterAcknowledgement(before, exchange, expectations);
  }
}

/** Every sequence that a recovery may show under the durable promise, if nothing is taken back. */
export function allowedSequences(now: Linearizations, expectations: Expectations): Promise<Sequence[]> {
  return extensions(now, [...now.possible, ...now.unconfirmed], expectations);
}

function afterInvocation(before: Linearizations, operation: number): Linearizations {
  return {
    ...before,
    inFlight: [...before.inFlight, operation],
    indeterminate: [...without(before.indeterminate, operation), operation],
  };
}

/** An operation that threw is either done or not. */
async function afterFailure(
  before: Linearizations,
  operation: number,
  expectations: Expectations,
): Promise<Linearizations> {
  const doneOrNot = async (from: readonly Sequence[]): Promise<Sequence[]> => [
    ...new Set([...from, ...(await completions(before, from, operation, expectations))]),
  ];
  return {
    ...before,
    possible: await doneOrNot(before.possible),
    unconfirmed: await doneOrNot(before.unconfirmed),
    inFlight: without(before.inFlight, operation),
    indeterminate: without(before.indeterminate, operation),
  };
}

async function afterAcknowledgement(
  before: Linearizations,
  { operation, isRevocable }: Extract<Exchange, { type: 'acknowledged' }>,
  expectations: Expectations,
): Promise<Linearizations> {
  const done = await completions(before, before.possible, operation, expectations);
  const possible = await withoutEquivalents(done, expectations);
  const kept = new Set(possible);
  const inFlight = without(before.inFlight, operation);
  return {
    boot: before.boot,
    possible,
    unconfirmed: [],
    revocable: isRevocable
      ? joined(before.revocable, await allowedSequences(before, expectations))
      : before.revocable.filter((sequence) => sequence.has(operation)),
    merged: joined(
      before.merged,
      done.filter((sequence) => !kept.has(sequence)),
    ),
    ruledOut: joined(before.ruledOut, await completions(before, before.unconfirmed, operation, expectations)),
    inFlight,
    indeterminate: inFlight,
    acknowledged: before.acknowledged + 1,
  };
}

/** The extensions of these sequences in which the operation has taken effect. */
async function completions(
  now: Linearizations,
  from: readonly Sequence[],
  operation: number,
  expectations: Expectations,
): Promise<Sequence[]> {
  return (await extensions(now, from, expectations, operation)).filter((sequence) => sequence.has(operation));
}

/** The sequences, followed by operations in flight in any number and order. Nothing follows `last`. */
async function extensions(
  { inFlight, boot }: Linearizations,
  from: readonly Sequence[],
  expectations: Expectations,
  last?: number,
): Promise<Sequence[]> {
  const all = new Set(from);
  let level = [...all];
  while (level.length > 0) {
    const longer: Sequence[] = [];
    for (const sequence of level) {
      if (last !== undefined && sequence.has(last)) continue;
      for (const operation of inFlight) {
        if (!sequence.has(operation)) longer.push(expectations.extend(sequence, operation, boot));
      }
    }
    level = await withoutEquivalents(longer, expectations);
    for (const sequence of level) all.add(sequence);
    if (all.size > MOST_ORDERS) throw tooManyOrders();
  }
  return [...all];
}

/** Keeps one of the sequences that have the same operations, state and future, and none that cannot happen. */
async function withoutEquivalents(sequences: Sequence[], expectations: Expectations): Promise<Sequence[]> {
  if (sequences.length < MERGE_FROM) return sequences;
  const alike = new Map<string, [Sequence, ...Sequence[]]>();
  for (const sequence of sequences) {
    const state = await expectations.after(sequence);
    if (state) append(alike, `${sequence.members} ${state.key}`, sequence);
  }
  const distinct: Sequence[] = [];
  for (const group of alike.values()) distinct.push(...(await expectations.distinct(group)));
  return distinct;
}

function without(operations: readonly number[], operation: number): number[] {
  return operations.filter((other) => other !== operation);
}

/** Shares the list when there is nothing to add, so that a long history stays linear. */
function joined(list: readonly Sequence[], more: readonly Sequence[]): readonly Sequence[] {
  return more.length === 0 ? list : [...list, ...more];
}

function tooManyOrders(): CannotCheck {
  return new CannotCheck(
    `The overlapping operations allow more than ${MOST_ORDERS} different orders.`,
    'Use fewer operations, lower `concurrency`, or have `read` sort what has no order.',
  );
}
