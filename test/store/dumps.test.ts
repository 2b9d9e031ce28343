import { Readable } from 'node:stream';
import fs from 'node:fs';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { storeCommand } from '../../cli/store/command.ts';
import { readInput } from '../../cli/store/input.ts';
import { Cutter } from '../../cli/store/json-pieces.ts';
import { Store } from '../../storage/store.ts';
import { codeOf, capture, edge, node, scratch, stateOf, tx, uuid, volume } from './support.ts';

const MIB = 2 ** 20;
const row = (n: number, text = '') => JSON.stringify({ id: uuid(n), properties: { text } });
const long = 'é'.repeat(MIB / 2);

function read(text: string) {
  const path = `${scratch()}/in.json`;
  fs.writeFileSync(path, text);
  return readInput(path);
}

test('a dump of over 256 MiB is restored from a pipe, as one transaction', async () => {
  const dir = scratch();
  // Spaces make it large, and keep the test quick.
  const spaces = Buffer.alloc(MIB, ' ');
  function* dump() {
    yield Buffer.from(
      `{"edges":[${JSON.stringify({ id: uuid(999), from: uuid(0), to: uuid(257), type: 'E' })}],"nodes":[${row(0)}`,
    );
    for (let n = 1; n <= 257; n++) yield* [spaces, Buffer.from(`,${row(n)}`)];
    yield Buffer.from('],"participants":{"p":{"$bytes":"AAEC"}}}');
  }
  const stdin = vi.spyOn(process, 'stdin', 'get').mockReturnValue(Readable.from(dump()) as never);
  onTestFinished(() => stdin.mockRestore());
  const run = async (...args: string[]) =>
    JSON.parse((await capture(storeCommand, args[0], dir, ...args.slice(1), '--waive-durability')).stdout);
  await run('init');
  expect(await run('commit', '-')).toMatchObject({ sequence: 1, mutations: 260 });
  expect(await run('verify')).toMatchObject({ nodes: 258, edges: 1, participants: 1 });
});

test('batches are one transaction: all or nothing, a retry of the same list, and past the limit on rows', async () => {
  const store = await volume().open({ limits: { maxAffectedRows: 2 } });
  const batches = [[node(2), node(1)], [edge(3, 1, 2), node(4)], [edge(5, 4, 1)]];
  await expect(Store.commitBatches(store, 't', [...batches, [node(2)]], {})).rejects.toMatchObject({
    code: 'ALREADY_EXISTS',
    mutation: 5,
  });
  expect(stateOf(store).nodes).toEqual({});
  const [, receipt] = await Promise.all([
    store.commit(tx('before', node(9)), { bulk: true }),
    Store.commitBatches(store, 't', batches, {}),
    store.apply(node(10)),
  ]);
  expect(
    await Store.commitBatches(
      store,
      't',
      batches.flat().map((one) => [one]),
      {},
    ),
  ).toEqual(receipt);
  expect(await store.verify()).toMatchObject({ nodes: 5, edges: 2, sequence: 3 });
});

test('wherever the chunks end, and whatever the strings hold, the pieces add up to the document', () => {
  const text = fc.string({ unit: fc.constantFrom('"', '\\', '[', ']', '{', '}', ',', '\n', 'é', 'nodes') });
  const value = fc.oneof(text, fc.array(text), fc.dictionary(fc.constantFrom('nodes', 'edges', '"'), fc.array(text)));
  const document = fc.dictionary(
    fc.constantFrom('nodes', 'edges', 'participants', 'id', 'nodes"'),
    fc.oneof(value, fc.array(value)),
  );
  const holds = (json: object, size: number) => {
    const [bytes, cutter] = [Buffer.from(JSON.stringify(json, null, size % 2)), new Cutter('input')];
    for (let at = 0; at < bytes.length; at += size) cutter.add(bytes.subarray(at, at + size));
    const { rest, sections } = cutter.finish();
    const cut = Object.entries(sections).flatMap(([key, pieces]) =>
      pieces.map((piece) => [key, JSON.parse(piece.bytes.toString())]),
    );
    expect({ ...JSON.parse(rest.bytes.toString()), ...Object.fromEntries(cut) }).toEqual(json);
  };
  fc.assert(fc.property(document, fc.integer({ min: 1, max: 9 }), holds), { seed: 1, numRuns: 200 });
});

test('a dump is the same however it was saved', async () => {
  const clean = `{"nodes":[${row(1, long)},${row(2, long)},${row(3)}],"edges":[]}`;
  const { mutations } = (await read(clean)).transaction;
  expect(mutations).toEqual(
    [1, 2, 3].map((n) => ({ op: 'createNode', id: uuid(n), properties: { text: n < 3 ? long : '' } })),
  );
  const pretty = `\ufeff${JSON.stringify(JSON.parse(clean), null, 2).replaceAll('\n', '\r\n')}`;
  for (const other of [pretty, clean.replace('nodes', String.raw`n\u006fdes`)])
    expect((await read(other)).transaction.mutations).toEqual(mutations);
});

test.each([
  [`{"nodes":[\n${row(1, long)},\n],"edges":[]}`, /line 2: a comma too many/],
  [`{"nodes":[\n${row(1, long)},\n${row(2)}\n${row(3)}],"edges":[]}`, /not JSON: line 4/],
  [`{"nodes":[\n${row(1, long)},\n${row(2)}\n],"edges":[]\n"participants":{}}`, /not JSON: line 5/],
  [`{"nodes":[\n${row(1, long)},\n{"id`, /ends on line 3, inside "nodes"; was it cut short/],
  [`{"nodes":[${row(1)}},"edges":[]}`, /not JSON/],
])('broken dump %# is refused with its place', async (text, message) => {
  await expect(read(text)).rejects.toThrow(message);
  expect(await codeOf(() => read(text))).toBe('INVALID_ARGUMENT');
});
