import { uuid } from './reference.ts';
import { friends, parting, people, rename } from './scenario.ts';
import { storeSubject } from './subject.ts';
import type { StoreOperation } from './model.ts';
import type { StoreScenario } from './subject.ts';

/** A base so much larger than the runs that they are folded, and it is never worth rewriting. */
export const ballast: StoreOperation = {
  commit: 'ballast',
  mutations: [{ op: 'createNode', id: uuid(99), properties: { text: '.'.repeat(60_000) } }],
  bulk: true,
};

/** With room for two runs, and both taken, every commit folds. */
const folding: StoreScenario = {
  ...storeSubject(['ballast', 'people', 'friends', 'rename', 'parting'], 2, [ballast, people, friends]),
  name: 'store-folding',
  faults: ['power', 'kill', 'enospc', 'eio', 'lost-flush', 'corrupt'],
  recoveries: 1000,
  operations: [
    { checkpoint: 'met' }, // It shares the runs that are about to be folded.
    rename,
    parting,
    friends, // A retry, whose receipt has been through two folds.
  ],
};

export default folding;
