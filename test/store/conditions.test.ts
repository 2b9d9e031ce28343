import { expect, test } from 'vitest';
import type { Mutation, Store } from '../../storage/index.ts';
import { codeOf, node, tx, uuid, volume } from './support.ts';

const setCount = (value: number): Mutation => ({ op: 'setProperty', id: uuid(1), key: 'count', value });

function read(store: Store) {
  const snapshot = store.snapshot();
  const found = { count: snapshot.node(uuid(1))!.properties.count as number, ifSequence: snapshot.sequence };
  snapshot.close();
  return found;
}

async function counter() {
  const { open, disk } = volume();
  const store = await open();
  await store.commit(tx('first', node(1, { count: 0 })), { ifSequence: 0 });
  return { open, disk, store };
}

test('overlapping increments lose nothing', async () => {
  const { store } = await counter();
  const increment = async (id: string): Promise<unknown> => {
    const { count, ifSequence } = read(store);
    const code = await codeOf(() => store.commit(tx(id, setCount(count + 1)), { ifSequence }));
    return code === 'SEQUENCE_CONFLICT' ? increment(id) : code;
  };
  expect(await Promise.all(['a', 'b', 'c', 'd'].map(increment))).toEqual(Array(4).fill('ok'));
  expect(read(store)).toEqual({ count: 4, ifSequence: 5 });
});

test('an exact retry gets its receipt, beside the first, later, and after reopening', async () => {
  const { open, store } = await counter();
  const commit = (handle: Store, value = 1) => handle.commit(tx('t', setCount(value)), { ifSequence: 1 });
  const [receipt, twin] = await Promise.all([commit(store), commit(store)]);
  await store.apply(node(2));
  await store.compact();
  expect([twin, await commit(store), await commit(await open())]).toEqual([receipt, receipt, receipt]);
  expect(await codeOf(() => commit(store, 2))).toBe('IDEMPOTENCY_CONFLICT');
});

test('the condition counts transactions only, and comes before what the mutations would meet', async () => {
  const { store } = await counter();
  await store.checkpoint('c');
  await store.compact();
  await expect(store.commit(tx('t', node(1)), { ifSequence: 7 })).rejects.toMatchObject({
    code: 'SEQUENCE_CONFLICT',
    committed: false,
  });
  const chained = [
    store.commit(tx('t', node(2)), { ifSequence: 1 }),
    store.commit(tx('u', node(3)), { ifSequence: 2, bulk: true }),
  ];
  expect((await Promise.all(chained)).map(({ sequence }) => sequence)).toEqual([2, 3]);
});

test('an explicit transaction stays open after a conflict', async () => {
  const { store } = await counter();
  const transaction = store.begin().add(setCount(1));
  await store.apply(node(2));
  expect(await codeOf(() => transaction.commit({ ifSequence: 1 }))).toBe('SEQUENCE_CONFLICT');
  expect(await transaction.commit({ ifSequence: 2 })).toMatchObject({ sequence: 3 });
});

test('a transaction does not lose to one that then fails', async () => {
  const { open, disk } = await counter();
  let failures = 1;
  const fsyncSync = () => {
    if (failures-- > 0) throw Object.assign(new Error('EIO: i/o error'), { code: 'EIO' });
  };
  const store = await open({ fs: { ...disk, fsyncSync } });
  const both = ['a', 'b'].map((id) => codeOf(() => store.commit(tx(id, setCount(1)), { ifSequence: 1 })));
  expect(await Promise.all(both)).toEqual(['IO_ERROR', 'ok']);
});

test.each([-1, 1.5, NaN, '1', 1n, null])('ifSequence: %s is refused', async (ifSequence) => {
  const { store } = await counter();
  expect(await codeOf(() => store.commit(tx('t'), { ifSequence } as never))).toBe('INVALID_ARGUMENT');
});
