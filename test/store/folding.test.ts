import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { mutationsOf } from '../../scenarios/store/mutations.ts';
import { emptyGraph, transact } from '../../scenarios/store/reference.ts';
import type { CommitStatistics, StoreOptions } from '../../storage/index.ts';
import { tailToMerge } from '../../storage/tiers.ts';
import { codeOf, currentPath, node, stateOf, tx, uuid, volume } from './support.ts';

async function loaded(baseBytes: number, options: StoreOptions = {}) {
  const { open, disk } = volume();
  const store = await open(options);
  const load = tx('load', node(9999, { text: '.'.repeat(baseBytes) }));
  await store.commit(load, { bulk: true });
  const runs = () => disk.readdirSync(currentPath('/s', disk)).filter((name) => name.endsWith('.delta'));
  return { open, disk, store, runs, load };
}

test.each([
  [[1, 1, 1, 1], 99, 0],
  [[9, 1, 1, 1], 99, 1],
  [[99, 3, 9, 1, 1, 1], 99, 1],
  [[4, 4, 1, 1, 1, 1], 8, 1],
  [[64, 32, 16, 8, 4, 2], 999, 3],
  [[9, 1], 99, 0],
])('of the sizes %j under a cap of %i, the tail to merge begins at %i', (sizes, cap, start) => {
  expect(tailToMerge(sizes, cap)).toBe(start);
});

test('small commits on a large base fold their runs, leave the base alone, and keep their receipts', async () => {
  const { open, disk, store, runs } = await loaded(1e6);
  const inode = () => disk.statSync(`${currentPath('/s', disk)}/nodes.parquet`).ino;
  const [base, receipts, counts] = [inode(), [], []];
  for (let n = 1; n <= 200; n++) {
    receipts.push(await store.commit(tx(`t${n}`, node(n))));
    counts.push(runs().length);
  }
  expect([new Set(receipts.map(({ path }) => path)), inode()]).toEqual([new Set(['delta']), base]);
  expect([counts[31], counts[32], Math.max(...counts)]).toEqual([32, 2, 32]);
  const again = await open();
  expect(stateOf(again)).toEqual(stateOf(store));
  expect(await Promise.all(receipts.map((_, at) => again.commit(tx(`t${at + 1}`, node(at + 1)))))).toEqual(receipts);
});

test('the base is rewritten once the runs are a quarter of it', async () => {
  const { disk, store, runs } = await loaded(40_000, { limits: { maxRuns: 4 } });
  const bytes = () => runs().reduce((sum, name) => sum + disk.statSync(`${currentPath('/s', disk)}/${name}`).size, 0);
  let before = 0;
  for (let n = 1; (await store.apply(node(n))).path === 'delta'; n++) before = bytes();
  expect(before).toBeGreaterThan(10_000);
  expect(before).toBeLessThan(11_500);
});

test.each([
  // Three runs as full as they may be, and one more commit.
  [{ maxRunRecords: 6 }, 3 * 3 + 1],
  [{ maxRunBytes: 900 }, 3 * 2 + 1],
  // A commit is charged about 1,100, and a run's header about 500.
  [{ maxReplayBytes: 12_000 }, 9],
])('folding keeps within %j, and then gives way to a rewrite', async (limit, expected) => {
  const limits = { maxRuns: 4, ...limit };
  const { open, store } = await loaded(1e6, { limits });
  let deltas = 0;
  while ((await store.apply(node(deltas + 1))).path === 'delta') {
    expect((await open({ limits, readOnly: true })).snapshot().sequence).toBe(++deltas + 1);
  }
  expect(deltas).toBe(expected);
});

test('on a disk with no room for a second base, commits go on, and the rewrite is not tried at every fold', async () => {
  const { open, disk } = await loaded(4000);
  let [full, attempts] = [true, 0];
  const openSync = (path: string, flags: string) => {
    if (!full || flags !== 'wx' || !path.endsWith('.parquet')) return disk.openSync(path, flags);
    attempts++;
    throw Object.assign(new Error('ENOSPC: no space left on device'), { code: 'ENOSPC' });
  };
  const store = await open({ fs: { ...disk, openSync } as never, limits: { maxRuns: 3 } });
  for (let n = 1; n <= 60; n += 2) await Promise.all([store.apply(node(n)), store.apply(node(n + 1))]);
  expect(attempts).toBeGreaterThan(1);
  expect(attempts).toBeLessThan(5);
  expect(await codeOf(() => store.compact())).toBe('IO_ERROR');
  full = false;
  let n = 100;
  while (n < 200 && (await store.apply(node(n))).path === 'delta') n++;
  expect(n).toBeLessThan(200);
});

test('through folds, the writer, old snapshots, a following reader and a new handle all agree with the model', async () => {
  const { open, store, load } = await loaded(1e6, { limits: { maxRuns: 5 } });
  const reader = await open({ readOnly: true });
  let model = transact(emptyGraph, load.mutations);
  const held = [];
  const mutation = mutationsOf(fc.nat(99), fc.constantFrom('a', 'b'));
  for (const [at, one] of fc.sample(mutation, { seed: 1, numRuns: 250 }).entries()) {
    const next = transact(model, [one]);
    expect(await codeOf(() => store.apply(one))).toBe(typeof next === 'string' ? next : 'ok');
    if (typeof next !== 'string') model = next;
    if (at % 3 === 0) expect(stateOf(reader)).toEqual(model);
    if (at % 50 === 0) held.push([store.snapshot(), reader.snapshot(), model]);
  }
  expect([stateOf(store), stateOf(await open())]).toEqual([model, model]);
  for (const [own, followed, then] of held) {
    for (const view of [own, followed])
      expect([...view.edges()]).toEqual(
        Object.keys(then.edges)
          .sort()
          .map((id) => then.edges[id]),
      );
  }
  expect(store.snapshot().sequence).toBeGreaterThan(80);
});

test('a reader replays only what is new, unless the store has gone another way', async () => {
  const [one, other] = [await loaded(1e5, { limits: { maxRuns: 2 } }), await loaded(1e5)];
  await one.store.apply(node(1, { early: 1 }));
  const reader = await one.open({ readOnly: true });
  for (const n of [2, 3]) await one.store.apply(node(n));
  const parse = vi.spyOn(JSON, 'parse');
  onTestFinished(() => parse.mockRestore());
  expect(reader.snapshot().sequence).toBe(4);
  expect(parse.mock.calls.filter(([text]) => text.includes('early'))).toEqual([]);

  for (const n of [5, 6, 7, 8]) await other.store.apply(node(n));
  const from = currentPath('/s', other.disk);
  one.disk.mkdirSync(from);
  for (const path of ['/s/CURRENT', ...other.disk.readdirSync(from).map((name) => `${from}/${name}`)]) {
    one.disk.writeFileSync(path, other.disk.readFileSync(path));
  }
  expect(Object.keys(stateOf(reader).nodes)).toEqual([5, 6, 7, 8, 9999].map(uuid));
});

test('a fold writes the small runs, and not the large one before them', async () => {
  const { store } = await loaded(1e6, { limits: { maxRuns: 8 } });
  await store.apply(node(1, { text: '.'.repeat(100_000) }));
  const written: number[] = [];
  const listen = (message: unknown) => written.push((message as CommitStatistics).bytes);
  subscribe('powercut:store:commit', listen);
  onTestFinished(() => void unsubscribe('powercut:store:commit', listen));
  for (let n = 2; n < 30; n++) await store.apply(node(n));
  expect(Math.max(...written)).toBeLessThan(10_000);
});
