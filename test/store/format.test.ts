// goldens/v1 was written by `writeGolden` and must open for ever. Never write it again: add a new version beside it.
import fs from 'node:fs';
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { storeCommand } from '../../cli/store/command.ts';
import { Uuid } from '../../storage/index.ts';
import type { Store } from '../../storage/index.ts';
import { needs } from '../needs.ts';
import { capture, currentPath, edge, generations, node, openReal, scratch, stateOf, tx, uuid } from './support.ts';

const golden = fileURLToPath(new URL('goldens/v1', import.meta.url));
const clock = () => Date.UTC(2025, 0, 1);
const values = {
  none: null,
  yes: true,
  int: -(2n ** 63n),
  float: 0.1,
  zero: -0,
  text: 'é😀',
  bytes: Uint8Array.of(0, 255),
  uuid: new Uuid(uuid(7)),
  time: new Date(1),
  list: [1, [2n]],
  map: { $a: 1 },
};
const base = tx('base', node(1, values), node(2), edge(3, 1, 2), {
  op: 'setParticipant',
  name: 'ontology',
  bytes: Uint8Array.of(1, 2, 3),
});
const deltas = [
  tx('create', node(4, values), edge(5, 4, 1), edge(6, 2, 2), edge(7, 4, 4), {
    op: 'setProperty',
    id: uuid(3),
    key: 'weight',
    value: 2n,
  }),
  tx(
    'change',
    { op: 'addLabel', id: uuid(1), label: 'Added' },
    { op: 'removeLabel', id: uuid(4), label: 'N' },
    { op: 'removeProperty', id: uuid(4), key: 'none' },
    { op: 'deleteEdge', id: uuid(7) },
    { op: 'deleteNode', id: uuid(2), detach: true },
  ),
];

async function writeGolden(store: Store) {
  const receipts = [await store.commit(base, { bulk: true })];
  await store.checkpoint('loaded');
  for (const one of deltas) receipts.push(await store.commit(one));
  return receipts;
}

function copyOfGolden() {
  const dir = scratch();
  fs.cpSync(golden, dir, { recursive: true });
  return dir;
}

test('the golden store opens, verifies, and still knows its transactions', async () => {
  const dir = copyOfGolden();
  expect((await capture(storeCommand, 'dump', dir)).stdout).toBe(fs.readFileSync(`${golden}.dump.json`, 'utf8'));
  const store = await openReal(dir);
  expect(await store.verify()).toMatchObject({ nodes: 2, edges: 1, runs: 2, checkpoints: 1 });
  expect(stateOf(store, 'loaded').nodes[uuid(1)].properties).toEqual(values);
  const retries = await Promise.all([base, ...deltas].map((one) => store.commit(one)));
  expect(retries).toEqual(await writeGolden(await openReal(scratch(), { clock })));
});

test('the same commits write the golden bytes', async () => {
  // Parquet's bytes belong to its library, so their lengths and all digests are left out.
  const fresh = scratch();
  await writeGolden(await openReal(fresh, { clock }));
  const bytes = (dir: string, name: string) => fs.readFileSync(`${currentPath(dir)}/${name}`).toString('latin1');
  const withoutDigests = (content: string) => content.replace(/[0-9a-f]{64}|(?<=parquet","bytes":)\d+/g, '');
  expect([generations(fresh), fs.readdirSync(currentPath(fresh))]).toEqual([
    generations(golden),
    fs.readdirSync(currentPath(golden)),
  ]);
  expect(bytes(fresh, 'receipts.bin')).toBe(bytes(golden, 'receipts.bin'));
  for (const name of ['MANIFEST', '../CURRENT'])
    expect(withoutDigests(bytes(fresh, name))).toBe(withoutDigests(bytes(golden, name)));
  for (const name of ['run-000001.delta', 'run-000002.delta']) {
    expect(withoutDigests(bytes(fresh, name).slice(20))).toBe(withoutDigests(bytes(golden, name).slice(20)));
  }
});

test('a generation is complete without any other', async () => {
  const dir = copyOfGolden();
  const before = await capture(storeCommand, 'dump', dir);
  fs.rmSync(`${dir}/${generations(dir)[0]}`, { recursive: true });
  expect(await capture(storeCommand, 'dump', dir)).toEqual(before);
});

test('DuckDB reads the base tables', async (context) => {
  needs(context, 'test/subjects');
  const dir = copyOfGolden();
  await (await openReal(dir)).compact();
  const { DuckDBInstance } = createRequire(new URL('../subjects/', import.meta.url))('@duckdb/node-api');
  const connection = await (await DuckDBInstance.create()).connect();
  const result = await connection.runAndReadAll(
    `select lower(hex(a.id)), e.type, b.labels, b.properties ->> 'text', (b.properties ->> '$.int."$int64"')::bigint, epoch_ms(e.updated_at), e.surrogate
     from read_parquet($edges) e join read_parquet($nodes) a on a.id = e.from_id join read_parquet($nodes) b on b.id = e.to_id`,
    { nodes: `${currentPath(dir)}/nodes.parquet`, edges: `${currentPath(dir)}/edges.parquet` },
  );
  expect(result.getRowsJS()).toEqual([
    [uuid(4).replaceAll('-', ''), 'E', ['N', 'Added'], 'é😀', -(2n ** 63n), BigInt(clock()), 5n],
  ]);
});

test("the manual's DuckDB query finds a row by its id, which plain text does not", async (context) => {
  needs(context, 'test/subjects');
  const dir = copyOfGolden();
  await (await openReal(dir)).compact();
  const { DuckDBInstance } = createRequire(new URL('../subjects/', import.meta.url))('@duckdb/node-api');
  const connection = await (await DuckDBInstance.create()).connect();
  const rows = async (sql: string) => (await connection.runAndReadAll(sql)).getRowsJS();
  const manual = fs.readFileSync(new URL('../../docs/store.md', import.meta.url), 'utf8');
  expect(await rows(/```sql\n([^`]+)```/.exec(manual)![1].replaceAll("'graph/", `'${dir}/`))).toEqual([
    [uuid(1), 'é😀', -(2n ** 63n)],
  ]);
  const count = (id: string) => rows(`select count(*) from '${currentPath(dir)}/nodes.parquet' where id = ${id}`);
  expect([await count(`'${uuid(1)}'`), await count(`unhex(replace('${uuid(1)}', '-', ''))`)]).toEqual([[[0n]], [[1n]]]);
});
