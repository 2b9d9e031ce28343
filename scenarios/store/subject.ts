import type { Scenario } from '../../index.ts';
import { openStore, StoreError } from '../../storage/index.ts';
import type { Store } from '../../storage/index.ts';
import { model } from './model.ts';
import type { StoreOperation, StoreState } from './model.ts';
import { observe } from './reference.ts';
import type { GraphState } from './reference.ts';

export type StoreScenario = Scenario<Store, StoreOperation, StoreState>;

const REJECTIONS = ['NOT_FOUND', 'ALREADY_EXISTS', 'NODE_HAS_EDGES'];

/** A folder of its own, so that making it is checked too. */
export function storePath({ dir }: { dir: string }): string {
  return `${dir}/graph`;
}

function perform(store: Store, operation: StoreOperation): Promise<unknown> {
  if (typeof operation === 'string') return store[operation]();
  if ('checkpoint' in operation) return store.checkpoint(operation.checkpoint);
  if ('dropCheckpoint' in operation) return store.dropCheckpoint(operation.dropCheckpoint);
  return store.commit({ id: operation.commit, mutations: operation.mutations }, { bulk: operation.bulk ?? false });
}

function graphOf(store: Store, checkpoint?: string): GraphState {
  const snapshot = store.snapshot({ checkpoint });
  const graph = observe(snapshot);
  snapshot.close();
  return graph;
}

export function stateOf(store: Store, ids: readonly string[]): StoreState {
  return {
    graph: graphOf(store),
    receipts: Object.fromEntries(
      ids.flatMap((id) => store.receipt(id) ?? []).map(({ id, sequence }) => [id, sequence]),
    ),
    checkpoints: Object.fromEntries(store.checkpoints().map(({ name }) => [name, graphOf(store, name)])),
  };
}

export function stateAfter(operations: readonly StoreOperation[]): StoreState {
  return operations.reduce(model.step, model.initial);
}

/**
 * The real store against its model. `ids` are those of the transactions that a workload may hold,
 * and `before` is done with no fault, before the history starts.
 */
export function storeSubject(
  ids: readonly string[],
  maxRuns: number,
  before: readonly StoreOperation[] = [],
): Omit<StoreScenario, 'operations'> {
  const open: StoreScenario['open'] = (environment) =>
    openStore(storePath(environment), { fs: environment.fs, limits: { maxRuns }, clock: () => 0 });
  const setup: StoreScenario['setup'] = async (environment) => {
    const store = await open(environment);
    for (const operation of before) await perform(store, operation);
    await store.close();
  };
  return {
    model: { ...model, initial: stateAfter(before) },
    idempotent: true,
    ...(before.length > 0 && { setup }),
    open,
    async apply(store, operation) {
      try {
        await perform(store, operation);
      } catch (error) {
        if (!(error instanceof StoreError && REJECTIONS.includes(error.code))) throw error;
        // A rejection promises nothing, but returning does: so the state that it rested on is made durable first.
        await store.gc();
      }
    },
    read: (store) => stateOf(store, ids),
    close: (store) => store.close(),
  };
}
