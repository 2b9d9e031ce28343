import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import fs from 'node:fs';
import { inspect } from 'node:util';
import { describe, expect, onTestFinished, test } from 'vitest';
import { openStore } from '../../storage/index.ts';
import {
  codeOf,
  currentPath,
  edge,
  generations,
  node,
  openReal,
  scratch,
  stateOf,
  tx,
  uuid,
  volume,
} from './support.ts';

const ontology = { op: 'setParticipant', name: 'ontology', bytes: Uint8Array.of(0, 255, 1) } as const;

describe('commits', () => {
  test('a delta links the base, the earlier runs and the participants, and writes only its run', async () => {
    const dir = scratch();
    const store = await openReal(dir);
    await store.commit(tx('load', node(1), node(2), ontology), { bulk: true });
    await store.commit(tx('one', edge(3, 1, 2)));
    const inodes = () =>
      Object.fromEntries(
        fs.readdirSync(currentPath(dir)).map((name) => [name, fs.statSync(`${currentPath(dir)}/${name}`).ino]),
      );
    const { MANIFEST: manifest, ...before } = inodes();
    expect(await store.commit(tx('two', edge(4, 2, 1)))).toMatchObject({ id: 'two', sequence: 3, path: 'delta' });
    expect(inodes()).toEqual({ ...before, MANIFEST: expect.any(Number), 'run-000002.delta': expect.any(Number) });
    expect(inodes().MANIFEST).not.toBe(manifest);
    expect(generations(dir)).toHaveLength(1);
    const live = stateOf(store);
    await store.close();
    expect(stateOf(await openReal(dir))).toEqual(live);
    expect(live.participants).toEqual({ ontology: '\0\xff\x01' });
  });

  test('a retry gives the first receipt after reopen, compaction and collection; other content conflicts', async () => {
    const { open } = volume();
    let store = await open();
    const first = await store.commit(tx('t', node(1, { a: 1, b: 2 })));
    for (const step of [async () => {}, () => store.compact(), () => store.apply(node(2)), () => store.gc()]) {
      await step();
      for (let handle = 0; handle < 2; handle++) {
        expect(await store.commit(tx('t', node(1, { b: 2, a: 1 })))).toEqual(first);
        expect(await codeOf(() => store.commit(tx('t', node(1, { a: 1n, b: 2 }))))).toBe('IDEMPOTENCY_CONFLICT');
        await store.close();
        store = await open({ clock: () => 2000 });
      }
    }
    expect([store.receipt('t'), store.receipt('other')]).toEqual([first, undefined]);
    expect(store.snapshot().sequence).toBe(2);
  });

  test('concurrent commits share a publication, and fail one by one', async () => {
    const store = await openStore(':memory:');
    const results = await Promise.allSettled(
      [tx('a', node(1)), tx('b', node(2), node(1)), tx('a', node(1)), tx('a', node(9)), tx('c', edge(3, 1, 1))].map(
        (one) => store.commit(one),
      ),
    );
    expect(
      results.map((one) => (one.status === 'fulfilled' ? [one.value.generation, one.value.sequence] : one.reason.code)),
    ).toEqual([[2, 1], 'ALREADY_EXISTS', [2, 1], 'IDEMPOTENCY_CONFLICT', [2, 2]]);
    expect(Object.keys(stateOf(store).nodes)).toEqual([uuid(1)]);
  });

  test('a small commit beside a bulk one still takes the delta path', async () => {
    const store = await openStore(':memory:');
    const receipts = await Promise.all([
      store.commit(tx('a', node(1))),
      store.commit(tx('b', node(2)), { bulk: true }),
    ]);
    expect(receipts.map(({ path }) => path)).toEqual(['delta', 'parquet']);
  });

  test('an explicit transaction shows nothing until it commits, and copies what it is given', async () => {
    const store = await openStore(':memory:');
    const properties = { list: [1] };
    const transaction = store.begin('t').add(node(1, properties));
    properties.list.push(2);
    expect(transaction.preview().node(uuid(1))?.properties).toEqual({ list: [1] });
    expect(stateOf(store).nodes).toEqual({});
    await transaction.commit();
    expect(stateOf(store).nodes[uuid(1)]?.properties).toEqual({ list: [1] });
    const dropped = store.begin().add(node(2));
    dropped.rollback();
    expect([await codeOf(() => dropped.commit()), await codeOf(() => transaction.add(node(3)))]).toEqual([
      'CLOSED',
      'CLOSED',
    ]);
  });

  test('close finishes the commits under way', async () => {
    const { open } = volume();
    const store = await open();
    const pending = store.commit(tx('t', node(1)));
    await store.close();
    expect((await open()).receipt('t')).toEqual(await pending);
    expect([await codeOf(() => store.apply(node(2))), await codeOf(() => store.snapshot())]).toEqual([
      'CLOSED',
      'CLOSED',
    ]);
  });
});

describe('snapshots', () => {
  test('answer by id, label and neighbour, from the base and the runs together', async () => {
    const store = await openStore(':memory:');
    await store.commit(tx('base', node(1), node(3), edge(10, 1, 3), edge(11, 3, 1), edge(12, 1, 1)), { bulk: true });
    await store.commit(
      tx(
        'run',
        node(2),
        edge(13, 1, 2, 'F'),
        { op: 'deleteEdge', id: uuid(10) },
        { op: 'addLabel', id: uuid(3), label: 'X' },
      ),
    );
    const view = store.snapshot();
    const around = (options?: object) =>
      view
        .neighbours(uuid(1), options)
        .map((found) => [found.edge.id, found.node.id].map((id) => Number(id.slice(-2))));
    expect(around()).toEqual([
      [11, 3],
      [12, 1],
      [13, 2],
    ]);
    expect(around({ direction: 'in' })).toEqual([
      [11, 3],
      [12, 1],
    ]);
    expect(around({ direction: 'out', type: 'F' })).toEqual([[13, 2]]);
    expect([...view.nodes()].map(({ id }) => id)).toEqual([1, 2, 3].map(uuid));
    expect([...view.nodes('X')]).toEqual([{ id: uuid(3), labels: ['N', 'X'], properties: {} }]);
    expect([view.edge(uuid(10)), view.node(uuid(11))]).toEqual([undefined, undefined]);
    expect([...view.arrow('edges').getChild('type')!]).toEqual(['E', 'E', 'F']);
    expect([...view.arrow('nodes').getChild('surrogate')!]).toEqual([1n, 6n, 2n]);
  });

  test('keep their state and their generation until closed', async () => {
    const dir = scratch();
    const store = await openReal(dir);
    await store.apply(node(1, { v: 1 }));
    const old = store.snapshot();
    await store.apply({ op: 'setProperty', id: uuid(1), key: 'v', value: 2 });
    await store.compact();
    expect([old.node(uuid(1))?.properties, await store.gc(), generations(dir).length]).toEqual([
      { v: 1 },
      { removed: 0 },
      2,
    ]);
    old.close();
    expect([await store.gc(), await codeOf(() => old.node(uuid(1)))]).toEqual([{ removed: 1 }, 'CLOSED']);
  });

  test('a checkpoint outlives reopen and compaction, until it is dropped', async () => {
    const { open, disk } = volume();
    let store = await open();
    await store.commit(tx('a', node(1), ontology));
    const before = stateOf(store);
    const checkpoint = await store.checkpoint('v1');
    expect(await store.checkpoint('v1')).toEqual(checkpoint);
    await store.commit(tx('b', { op: 'deleteNode', id: uuid(1) }, { op: 'removeParticipant', name: 'ontology' }), {
      bulk: true,
    });
    expect(await codeOf(() => store.checkpoint('v1'))).toBe('ALREADY_EXISTS');
    await store.close();
    store = await open();
    await store.gc();
    expect([stateOf(store, 'v1'), store.checkpoints()]).toEqual([before, [checkpoint]]);
    expect([await store.dropCheckpoint('v1'), await store.dropCheckpoint('v1')]).toEqual([true, false]);
    expect([generations('/s', disk).length, await codeOf(() => stateOf(store, 'v1'))]).toEqual([1, 'NOT_FOUND']);
  });
});

describe('authority', () => {
  test('opening ignores a newer generation and lists nothing; the next commit clears leftovers, and only those', async () => {
    const { open, disk } = volume();
    await (await open()).apply(node(1));
    disk.mkdirSync('/s/gen-0000000099');
    for (const name of ['gen-0000000099/MANIFEST', 'CURRENT.next', 'gen-notes'])
      disk.writeFileSync(`/s/${name}`, 'junk');
    const blind = { ...disk, readdirSync: () => expect.unreachable() };
    expect(Object.keys(stateOf(await open({ fs: blind })).nodes)).toEqual([uuid(1)]);
    await (await open()).apply(node(2));
    expect(disk.readdirSync('/s')).toEqual(['CURRENT', 'gen-0000000100', 'gen-notes']);
  });

  test('a lost CURRENT is refused, never taken for an empty folder', async () => {
    const { open, disk } = volume();
    expect(await codeOf(() => open({ create: false }))).toBe('NOT_A_STORE');
    await (await open()).apply(node(1));
    disk.unlinkSync('/s/CURRENT');
    expect([await codeOf(open), disk.readdirSync('/s')]).toEqual(['CURRENT_MISSING', ['gen-0000000002']]);
  });

  test('with no locks, a writer that was overtaken stops', async () => {
    const { open } = volume();
    const [first, second] = [await open(), await open()];
    await first.gc();
    await second.apply(node(1));
    for (const write of [() => first.apply(node(2)), () => first.gc()]) expect(await codeOf(write)).toBe('WRITER_BUSY');
    await first.close();
    expect(Object.keys(stateOf(await open()).nodes)).toEqual([uuid(1)]);
  });

  test('a wrapper of node:fs keeps the kernel lock', async () => {
    const dir = scratch();
    const first = await openReal(dir, { fs: { ...fs } });
    expect(await codeOf(() => openReal(dir, { fs: { ...fs } }))).toBe('WRITER_BUSY');
    expect(await codeOf(async () => (await openReal(dir, { readOnly: true })).apply(node(1)))).toBe('READ_ONLY');
    await first.close();
    expect(await codeOf(() => openReal(dir))).toBe('ok');
  });
});

test('statistics and errors hold counts, and nothing of the graph', async () => {
  const heard: unknown[] = [];
  const listen = (message: unknown) => heard.push(message);
  for (const name of ['powercut:store:commit', 'powercut:store:replay']) {
    subscribe(name, listen);
    onTestFinished(() => void unsubscribe(name, listen));
  }
  const { open } = volume();
  const store = await open();
  const secret = tx('secret', {
    op: 'createNode',
    id: uuid(777),
    labels: ['secret'],
    properties: { secret: 'secret' },
  });
  await store.commit(secret);
  await store.commit(secret);
  const errors = await Promise.allSettled(
    [
      { ...secret, id: 'secret 2' },
      tx('secret', node(1)),
      tx('x', node(1, { secret: ['secret\ud800'] })),
      tx('x', { op: 'secret' } as never),
    ].map((one) => store.commit(one)),
  );
  await open();
  const some = expect.toSatisfy((count: number) => count > 0);
  expect(heard).toMatchObject([
    { outcome: 'committed', path: 'parquet', transactions: 0 },
    { outcome: 'committed', path: 'delta', transactions: 1, rows: 1, runs: 1, bytes: some, peakMemoryBytes: some },
    { outcome: 'retried' },
    { outcome: 'rejected', code: 'ALREADY_EXISTS' },
    { outcome: 'rejected', code: 'IDEMPOTENCY_CONFLICT' },
    { outcome: 'opened', path: 'delta', rows: 2, runs: 1, bytes: some, peakMemoryBytes: some },
  ]);
  expect(errors.map(({ status }) => status)).toEqual(Array(4).fill('rejected'));
  expect(inspect([heard, errors], { depth: null })).not.toMatch(/secret|000777/);
});
