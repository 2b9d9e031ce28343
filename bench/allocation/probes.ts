// Prints, as JSON, the bytes that each hot path allocates for one operation. The argument is the folder of a build.
import { strict as assert } from 'node:assert';
import type * as Api from '../../index.ts';
import type * as Storage from '../../storage/index.ts';
import type * as Frames from '../../storage/journal/frames.ts';
import type * as Records from '../../storage/journal/records.ts';
import { built } from './built.ts';
import { startMeasuring } from './measure.ts';
import { commitRing, transaction, uuid, withStore } from './store.ts';

const WARM_UPS = 2;
const ROUNDS = 3;
const RECORDS = 2048;
const CALLS = 2048;
const NAMES = 8;
const COMMITS = 16;
const RING = 512;
const RUNS = 32;

// A search takes a breath every so often, and how often must not depend on the machine.
performance.now = () => 0;

const record: Records.ChangeRecord = {
  sequence: 7,
  mutation: 0,
  timestamp: 1.9e12,
  table: 'nodes',
  surrogate: 1,
  change: { op: 'createNode', id: uuid(1), labels: ['Person'], properties: '{}' },
};

function each(count: number, operation: (at: number) => unknown): number {
  const allocated = startMeasuring();
  for (let at = 0; at < count; at++) operation(at);
  return allocated() / count;
}

/** What `work` allocates on a ring, for each of its rows. */
async function forEachRow(work: (store: Storage.Store) => unknown): Promise<number> {
  return withStore(await built<typeof Storage>('storage/index'), async (store) => {
    await commitRing(store, RING);
    const allocated = startMeasuring();
    await work(store);
    return allocated() / (2 * RING);
  });
}

/** In this order, so that the store is measured before the checker patches Node. */
const PROBES: Record<string, () => Promise<number>> = {
  async 'encode a record'() {
    const [{ encodeChange }, { encodeFrame }] = [
      await built<typeof Records>('storage/journal/records'),
      await built<typeof Frames>('storage/journal/frames'),
    ];
    return each(RECORDS, (at) => encodeFrame(at, encodeChange(record)));
  },

  async 'decode a record'() {
    const { encodeChange, decodeChange } = await built<typeof Records>('storage/journal/records');
    const payload = Buffer.from(encodeChange(record));
    assert.deepEqual(decodeChange(payload), record);
    return each(RECORDS, () => decodeChange(payload));
  },

  async 'delta commit'() {
    const transactions = Array.from({ length: COMMITS }, (_, at) => transaction(at, 10));
    return withStore(await built<typeof Storage>('storage/index'), async (store) => {
      const allocated = startMeasuring();
      for (const one of transactions) assert.equal((await store.commit(one)).path, 'delta');
      return allocated() / COMMITS;
    });
  },

  'scan a row': () =>
    forEachRow((store) => {
      const view = store.snapshot();
      assert.equal([...view.nodes(), ...view.edges()].length, 2 * RING);
    }),

  'look up a row': () =>
    forEachRow((store) => {
      const view = store.snapshot();
      for (let at = 0; at < RING; at++) assert.ok(view.node(uuid(at)) && view.edge(uuid(RING + at)));
    }),

  'read a neighbour': () =>
    forEachRow((store) => {
      const view = store.snapshot();
      for (let at = 0; at < RING; at++) assert.equal(view.neighbours(uuid(at)).length, 2);
    }),

  'read a row as Arrow': () =>
    forEachRow((store) => {
      const view = store.snapshot();
      assert.equal(view.arrow('nodes').numRows + view.arrow('edges').numRows, 2 * RING);
    }),

  'load and verify a row': () => forEachRow(async (store) => assert.equal((await store.verify()).edges, RING)),

  'compact a row': () => forEachRow(async (store) => assert.equal((await store.compact()).folded, 1)),

  async 'folding commit'() {
    return withStore(await built<typeof Storage>('storage/index'), async (store) => {
      await store.commit(transaction(RUNS + 1, 4000), { bulk: true });
      for (let at = 0; at < RUNS; at++) await store.commit(transaction(at, 1));
      const allocated = startMeasuring();
      assert.equal((await store.commit(transaction(RUNS, 1))).path, 'delta');
      return allocated();
    });
  },

  /** The mean of an open, a write, a flush and a close. */
  async 'filesystem call'() {
    const { check } = await built<typeof Api>('index');
    const page = Buffer.alloc(512, 1);
    let bytes = NaN;
    const subject: Api.Scenario<string> = {
      setup({ dir, fs }) {
        const path = `${dir}/file`;
        const save = (): void => {
          const descriptor = fs.openSync(path, 'a');
          fs.writeSync(descriptor, page);
          fs.fsyncSync(descriptor);
          fs.closeSync(descriptor);
        };
        bytes = each(CALLS / 4, save) / 4;
      },
      open: ({ dir, fs }) => (fs.writeFileSync(`${dir}/opened`, ''), dir),
      operations: [],
      apply: () => {},
      read: () => 0,
    };
    await check(subject, { faults: ['kill'], out: false });
    return bytes;
  },

  /** A whole search, shared among its states. Each needs a recovery of its own. */
  async recovery() {
    const { check } = await built<typeof Api>('index');
    const names = Array.from({ length: NAMES }, (_, at) => `name-${at}`);
    const subject: Api.Scenario<{ dir: string; fs: typeof import('node:fs') }> = {
      open: (environment) => environment,
      operations: ['create'],
      apply: ({ dir, fs }) => names.forEach((name) => fs.mkdirSync(`${dir}/${name}`)),
      read: ({ dir, fs }) => names.map((name) => fs.existsSync(`${dir}/${name}`)),
    };
    const allocated = startMeasuring();
    const report = await check(subject, { faults: ['power'], depth: 1, promise: () => true, budget: 600, out: false });
    const bytes = allocated();
    assert.ok(report.exhaustive && report.recoveries >= 2 ** NAMES);
    return bytes / 2 ** NAMES;
  },
};

const results: Record<string, number> = {};
for (const [name, probe] of Object.entries(PROBES)) {
  const rounds: number[] = [];
  for (let round = 0; round < WARM_UPS + ROUNDS; round++) rounds.push(await probe());
  results[name] = Math.round(rounds.slice(WARM_UPS).sort((a, b) => a - b)[ROUNDS >> 1]!);
}
console.log(JSON.stringify(results));
