import type { StoreOperation } from './model.ts';
import { uuid } from './reference.ts';
import { storeSubject } from './subject.ts';
import type { StoreScenario } from './subject.ts';

const [ada, bob, knows] = [uuid(1), uuid(2), uuid(3)];
const bytesOf = (text: string): Uint8Array => new Uint8Array(Buffer.from(text));

export const people: StoreOperation = {
  commit: 'people',
  mutations: [
    { op: 'createNode', id: ada, labels: ['Person'], properties: { name: 'Ada' } },
    { op: 'createNode', id: bob, labels: ['Person'], properties: { name: 'Bob' } },
    { op: 'setParticipant', name: 'ontology', bytes: bytesOf('Person KNOWS Person') },
  ],
};

export const friends: StoreOperation = {
  commit: 'friends',
  mutations: [
    { op: 'createEdge', id: knows, from: ada, to: bob, type: 'KNOWS' },
    { op: 'setProperty', id: ada, key: 'friends', value: 1 },
  ],
};

export const rename: StoreOperation = {
  commit: 'rename',
  mutations: [{ op: 'setProperty', id: ada, key: 'name', value: 'Ada L.' }],
};

export const parting: StoreOperation = {
  commit: 'parting',
  mutations: [
    { op: 'deleteNode', id: bob, detach: true },
    { op: 'setProperty', id: ada, key: 'friends', value: 0 },
    { op: 'setParticipant', name: 'provenance', bytes: bytesOf('Bob left') },
  ],
};

const store: StoreScenario = {
  ...storeSubject(['people', 'friends', 'rename', 'parting'], 2),
  name: 'store',
  faults: ['power', 'kill'],
  // Under other faults, or at depth 2, the states are too many to finish.
  recoveries: 1000,
  operations: [
    people,
    friends,
    { checkpoint: 'met' },
    rename, // It passes the limit of two runs, and so takes the full-Parquet path.
    parting,
    'compact',
    friends, // A retry, whose receipt has been through two compactions.
    { dropCheckpoint: 'met' },
    'gc',
  ],
};

export default store;
