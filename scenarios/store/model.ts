import type { Mutation } from '../../storage/index.ts';
import { emptyGraph, transact } from './reference.ts';
import type { GraphState } from './reference.ts';

export type StoreOperation =
  | { readonly commit: string; readonly mutations: readonly Mutation[]; readonly bulk?: boolean }
  | { readonly checkpoint: string }
  | { readonly dropCheckpoint: string }
  | 'compact'
  | 'gc';

export interface StoreState {
  readonly graph: GraphState;
  /** The sequence number of each committed transaction, by id. */
  readonly receipts: Readonly<Record<string, number>>;
  readonly checkpoints: Readonly<Record<string, GraphState>>;
}

/** An operation that the store must reject, like one that it has seen before, changes nothing. */
function step(state: StoreState, operation: StoreOperation): StoreState {
  const { graph, receipts, checkpoints } = state;
  if (typeof operation === 'string') return state;
  if ('checkpoint' in operation) return { ...state, checkpoints: { [operation.checkpoint]: graph, ...checkpoints } };
  if ('dropCheckpoint' in operation) {
    const kept = Object.entries(checkpoints).filter(([name]) => name !== operation.dropCheckpoint);
    return { ...state, checkpoints: Object.fromEntries(kept) };
  }
  const next = transact(graph, operation.mutations);
  if (operation.commit in receipts || typeof next === 'string') return state;
  return { checkpoints, graph: next, receipts: { ...receipts, [operation.commit]: Object.keys(receipts).length + 1 } };
}

const initial: StoreState = { graph: emptyGraph, receipts: {}, checkpoints: {} };

export const model = { initial, step };
