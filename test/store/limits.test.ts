import { expect, test } from 'vitest';
import type { Limits, Mutation } from '../../storage/index.ts';
import { codeOf, currentPath, edge, generations, node, stateOf, tx, uuid, volume } from './support.ts';

const transactions = [tx('a', node(1)), tx('b', node(2, { text: 'x'.repeat(500) }), edge(3, 1, 2))];

async function build(limits: Partial<Limits> = {}, bulk = false) {
  const { open, disk } = volume();
  const store = await open({ limits });
  const paths = [];
  for (const one of transactions) paths.push((await store.commit(one, { bulk })).path);
  const read = (name: string) => disk.readFileSync(`${currentPath('/s', disk)}/${name}`);
  return { open, paths, read, state: stateOf(store), summary: await store.verify() };
}

/** What the second transaction needs of each limit, worked out from the files as the format describes them. */
async function needs() {
  const { read, summary } = await build();
  const [first, second] = [read('run-000001.delta'), read('run-000002.delta')];
  const frames = [];
  for (let at = 0; at < second.length; at += frames.at(-1)!) frames.push(20 + second.readUInt32LE(at + 12));
  return {
    maxRuns: 2,
    maxRunBytes: second.length,
    maxRunRecords: 3,
    maxRecordBytes: Math.max(...frames),
    maxReplayBytes: 3 * (first.length + second.length) + 256 * 5,
    maxOpenBytes: summary.bytes,
    maxManifestBytes: read('MANIFEST').length,
  };
}

const journalLimits = ['maxRuns', 'maxRunBytes', 'maxRunRecords', 'maxRecordBytes', 'maxReplayBytes'] as const;

test.each(journalLimits)('a commit at %s is a delta, and one past it succeeds through Parquet', async (limit) => {
  const value = (await needs())[limit];
  const [at, past] = [await build({ [limit]: value }), await build({ [limit]: value - 1 })];
  expect([at.paths, past.paths]).toEqual([
    ['delta', 'delta'],
    ['delta', 'parquet'],
  ]);
  expect(past.state).toEqual(at.state);
});

test.each([...journalLimits, 'maxOpenBytes', 'maxManifestBytes'] as const)(
  'a store at %s opens, and one past it is refused',
  async (limit) => {
    const value = (await needs())[limit];
    const { open } = await build();
    expect(await codeOf(() => open({ limits: { [limit]: value } }))).toBe('ok');
    expect(await codeOf(() => open({ limits: { [limit]: value - 1 } }))).toBe(`LIMIT_EXCEEDED ${limit}`);
  },
);

test.each(['maxOpenBytes', 'maxManifestBytes'] as const)(
  'a writer publishes nothing that it could not open under %s',
  async (limit) => {
    const value = (await needs())[limit];
    expect(await codeOf(() => build({ [limit]: value }))).toBe('ok');
    expect(await codeOf(() => build({ [limit]: value - 1 }))).toBe(`LIMIT_EXCEEDED ${limit}`);
  },
);

test('maxTableBytes holds for writing and for opening', async () => {
  // Two rows of 32 fixed bytes, three offset lists of three, two labels, and the properties.
  const value = 2 * 32 + 3 * 12 + 2 + '{}{"text":""}'.length + 500;
  const { open } = await build({ maxTableBytes: value }, true);
  expect(await codeOf(() => build({ maxTableBytes: value - 1 }, true))).toBe('LIMIT_EXCEEDED maxTableBytes');
  expect(await codeOf(() => open({ limits: { maxTableBytes: value - 1 } }))).toBe('LIMIT_EXCEEDED maxTableBytes');
});

test('maxAffectedRows counts mutations, and the edges that a delete detaches', async () => {
  const store = await volume().open({ limits: { maxAffectedRows: 3 } });
  const detach: Mutation = { op: 'deleteNode', id: uuid(1), detach: true };
  expect(await codeOf(() => store.commit(tx('four', node(1), node(2), node(3), node(4))))).toBe(
    'LIMIT_EXCEEDED maxAffectedRows',
  );
  await store.commit(tx('three', node(1), edge(2, 1, 1), edge(3, 1, 1)));
  expect(await codeOf(() => store.commit(tx('four', node(4), detach)))).toBe('LIMIT_EXCEEDED maxAffectedRows');
  expect(await codeOf(() => store.apply(detach))).toBe('ok');
});

test('by default the 65th run folds the others, and disk use stays bounded', async () => {
  const { open, disk } = volume();
  const store = await open();
  const paths = [];
  for (let n = 1; n <= 66; n++) paths.push((await store.apply(node(n))).path);
  expect(paths).toEqual([...Array(64).fill('delta'), 'parquet', 'delta']);
  expect([generations('/s', disk).length, disk.readdirSync(currentPath('/s', disk)).length]).toEqual([1, 5]);
});

test('commits that together overfill a run are split, not sent through Parquet', async () => {
  const store = await volume().open({ limits: { maxRunRecords: 4 } });
  const receipts = await Promise.all([1, 2, 3].map((n) => store.apply(node(n))));
  expect(receipts.map(({ path, generation }) => `${path} ${generation}`)).toEqual(['delta 2', 'delta 2', 'delta 3']);
});

test('the fixed limits hold at their value and one past it', async () => {
  const store = await volume().open();
  const nested = (depth: number): never => (depth === 0 ? 1 : [nested(depth - 1)]) as never;
  const labelled = (n: number, count: number): Mutation => ({
    op: 'createNode',
    id: uuid(n),
    labels: Array.from({ length: count }, (_, at) => `L${at}`),
  });
  const codes = [];
  for (const one of [
    tx('depth', node(1, { v: nested(64) })),
    tx('deeper', node(2, { v: nested(65) })),
    tx('labels', labelled(3, 1024)),
    tx('more labels', labelled(4, 1025)),
    tx('one more label', { op: 'addLabel', id: uuid(3), label: 'last' }),
    tx('i'.repeat(256)),
    tx('i'.repeat(257)),
  ]) {
    codes.push(await codeOf(() => store.commit(one)));
  }
  expect(codes).toEqual([
    'ok',
    'LIMIT_EXCEEDED depth',
    'ok',
    'LIMIT_EXCEEDED labels',
    'LIMIT_EXCEEDED labels',
    'ok',
    'INVALID_ARGUMENT',
  ]);
  const sized = (length: number) =>
    codeOf(() => store.begin().add({ op: 'setProperty', id: uuid(1), key: 'k', value: 'x'.repeat(length) }));
  expect([await sized(2 ** 26 - 8), await sized(2 ** 26 - 7)]).toEqual(['ok', 'LIMIT_EXCEEDED valueSize']);
  const long = await volume()
    .open({ ['x'.repeat(5000)]: 1 })
    .catch((error) => error);
  expect(long.message).toHaveLength(1024);
});

test('a misspelt or malformed limit is refused', async () => {
  for (const limits of [{ maxRun: 1 }, { maxRuns: -1 }, { maxRuns: 1.5 }]) {
    expect(await codeOf(() => volume().open({ limits }))).toBe('INVALID_ARGUMENT');
  }
});
