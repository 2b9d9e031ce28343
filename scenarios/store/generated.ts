import fc from 'fast-check';
import type { Mutation } from '../../storage/index.ts';
import { ballast } from './folding.ts';
import type { StoreOperation } from './model.ts';
import { mutationsOf } from './mutations.ts';
import { emptyGraph, transact } from './reference.ts';
import { storeSubject } from './subject.ts';
import type { StoreScenario } from './subject.ts';

type Draw =
  | Exclude<StoreOperation, { commit: string }>
  | Omit<Extract<StoreOperation, { commit: string }>, 'commit'>
  | { retry: number };

const value = fc.oneof(fc.nat(9), fc.bigInt({ min: -9n, max: 9n }), fc.constantFrom(null, 'text'));
const mutations = fc.array(mutationsOf(value, fc.constantFrom('a', 'b')), { minLength: 2, maxLength: 3 });
const name = fc.constantFrom('first', 'second');
const draw = fc.oneof<fc.WeightedArbitrary<Draw>[]>(
  { weight: 20, arbitrary: fc.record({ mutations }) },
  { weight: 1, arbitrary: fc.record({ mutations, bulk: fc.constant(true) }) },
  { weight: 2, arbitrary: fc.record({ retry: fc.nat() }) },
  { weight: 1, arbitrary: fc.record({ checkpoint: name }) },
  { weight: 1, arbitrary: fc.record({ dropCheckpoint: name }) },
  { weight: 2, arbitrary: fc.constantFrom('compact', 'gc') },
);

/** Gives each transaction its id, and turns a retry into a copy of an earlier operation. */
function toOperations(draws: readonly Draw[]): StoreOperation[] {
  const operations: StoreOperation[] = [];
  let graph = emptyGraph;
  const fits = (mutation: Mutation): boolean => {
    const next = transact(graph, [mutation]);
    if (typeof next !== 'string') graph = next;
    return next === graph;
  };
  for (const drawn of draws) {
    if (typeof drawn === 'string') operations.push(drawn);
    else if ('retry' in drawn) operations.push(operations[drawn.retry % operations.length] ?? 'gc');
    else if (!('mutations' in drawn)) operations.push({ ...drawn });
    else {
      // Most transactions should write. One of which nothing fits is kept whole, to be rejected.
      const fitting = drawn.mutations.filter(fits);
      operations.push({ commit: `t${operations.length}`, ...drawn, ...(fitting.length > 0 && { mutations: fitting }) });
    }
  }
  return operations;
}

function generatedStore(minLength: number, maxLength: number): StoreScenario {
  const ids = Array.from({ length: maxLength }, (_, at) => `t${at}`);
  return {
    ...storeSubject(ids, 8),
    name: 'store-generated',
    operations: fc.array(draw, { minLength, maxLength, size: 'max' }).map(toOperations),
  };
}

/** The store under generated workloads of exactly `length` operations. */
export function storeWithOperations(length: number): StoreScenario {
  return generatedStore(length, length);
}

/** The same on a large base, with room for three runs, so that many commits fold. */
export function foldingWithOperations(length: number): StoreScenario {
  const ids = Array.from({ length }, (_, at) => `t${at}`);
  return { ...generatedStore(length, length), ...storeSubject(['ballast', ...ids], 3, [ballast]) };
}

export default generatedStore(2, 8);
