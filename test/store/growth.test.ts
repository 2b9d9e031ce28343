import { createRequire } from 'node:module';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Table } from '../../storage/graph/table.ts';
import { codeOf, node, tx, uuid, volume } from './support.ts';

test('of the commits that share a publication, only one that passes a limit is refused', async () => {
  const store = await volume().open({ limits: { maxOpenBytes: 50_000 } });
  const large = tx('large', { op: 'setParticipant', name: 'p', bytes: new Uint8Array(50_000) });
  const all = [tx('a', node(1)), tx('b', node(1)), large, large, tx('c', node(2)), tx('a', node(1))];
  const refused = 'LIMIT_EXCEEDED maxOpenBytes';
  expect(await Promise.all(all.map((one) => codeOf(() => store.commit(one))))).toEqual([
    'ok',
    'ALREADY_EXISTS',
    refused,
    refused,
    'ok',
    'ok',
  ]);
  expect(['a', 'c'].map((id) => store.receipt(id)?.sequence)).toEqual([1, 2]);
});

test('changing a property does not touch the other properties of the row', async () => {
  const store = await volume().open();
  await store.apply(node(1, { untouched: 1 }));
  const before = store.snapshot();
  const parse = vi.spyOn(JSON, 'parse');
  onTestFinished(() => parse.mockRestore());
  await Promise.all(['b', 'a'].map((key) => store.apply({ op: 'setProperty', id: uuid(1), key, value: key })));
  expect(parse.mock.calls.filter(([text]) => text.includes('untouched'))).toEqual([]);
  expect([store.snapshot(), before].map((view) => view.node(uuid(1))?.properties)).toEqual([
    { a: 'a', b: 'b', untouched: 1 },
    { untouched: 1 },
  ]);
});

test.each(['writeParquet', 'readParquet'])('a table too large for %s is not published', async (call) => {
  const { open } = volume();
  const store = await open();
  const spies = [
    vi.spyOn(Table.prototype, 'bytes', 'get').mockReturnValue(2 ** 30),
    vi.spyOn(createRequire(import.meta.url)('parquet-wasm/node'), call).mockImplementation(() => {
      throw new RangeError('out of memory');
    }),
  ];
  const code = await codeOf(() => store.commit(tx('t', node(1)), { bulk: true })).catch(String);
  for (const spy of spies) spy.mockRestore();
  expect([code, (await open()).snapshot().sequence]).toEqual(['LIMIT_EXCEEDED maxTableBytes', 0]);
});

test('many commits that each set a participant copy the list of participants once', async () => {
  const store = await volume().open();
  const walk = vi.spyOn(Map.prototype, Symbol.iterator);
  const set = (n: number) => store.apply({ op: 'setParticipant', name: `p${n}`, bytes: Uint8Array.of(n) });
  await Promise.all(Array.from({ length: 200 }, (_, n) => set(n)));
  const walks = walk.mock.contexts.filter((map) => map.has('p0')).length;
  walk.mockRestore();
  expect([walks, store.snapshot().participants().length]).toEqual([1, 200]);
});
