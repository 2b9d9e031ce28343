import { deepStrictEqual } from 'node:assert';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { text, value } from './arbitraries.ts';
import { codeOf, node, stateOf, tx, uuid, volume } from './support.ts';

test('a value comes back exactly: live, through a run and through Parquet', async () => {
  const { open } = volume();
  const store = await open();
  const samples = fc.sample(fc.tuple(text, value), { seed: 1, numRuns: 600 });
  await store.commit({
    id: 'values',
    mutations: samples.flatMap(([key, given], n) => [
      { op: 'createNode' as const, id: uuid(n), labels: [key || 'L'], properties: { [key]: given } },
      { op: 'createEdge' as const, id: uuid(n + 1000), from: uuid(n), to: uuid(n), type: key || 'T' },
      { op: 'setProperty' as const, id: uuid(n + 1000), key, value: given },
    ]),
  });
  const states = [stateOf(store), stateOf(await open())];
  expect(await store.compact()).toMatchObject({ folded: 1 });
  for (const { nodes, edges } of [...states, stateOf(await open())]) {
    samples.forEach(([key, given], n) => {
      deepStrictEqual([nodes[uuid(n)].labels, nodes[uuid(n)].properties], [[key || 'L'], { [key]: given }]);
      deepStrictEqual([edges[uuid(n + 1000)].type, edges[uuid(n + 1000)].properties], [key || 'T', { [key]: given }]);
    });
  }
});

const circular: unknown[] = [];
circular.push(circular);

test.each<[string, unknown, string?]>([
  ['undefined', undefined],
  ['a hole in a list', Array(1)],
  ['an integer past int64', 2n ** 63n],
  ['a lone surrogate', 'a\udc00'],
  ['a lone surrogate in a key', { '\ud800': 1 }],
  ['a Map', new Map([[1, 2]])],
  ['a Set', new Set([1])],
  ['other typed arrays', new Float64Array(1)],
  ['an instance', new (class Point {})()],
  ['a function', () => {}],
  ['a symbol key', { [Symbol('key')]: 1 }],
  ['an invalid Date', new Date(NaN)],
  ['a cycle', circular, 'LIMIT_EXCEEDED depth'],
])('%s is refused before anything is staged', async (_, given, code = 'INVALID_VALUE') => {
  const { open, disk } = volume();
  const store = await open({
    fs: {
      ...disk,
      mkdirSync: (path: string, options: never) =>
        path.endsWith('2') ? expect.unreachable() : disk.mkdirSync(path, options),
    } as never,
  });
  expect(await codeOf(() => store.commit(tx('t', node(1), node(2, { given }))))).toBe(code);
  expect(stateOf(store).nodes).toEqual({});
});

test.each([
  [{ op: 'createNode', id: 'ada' }, /mutations\[1\]: id must be a UUID/],
  [{ op: 'createNode', id: uuid(2), label: 'X' }, /createNode takes only id, labels, properties/],
  [{ op: 'createNode', id: uuid(2), labels: 'X' }, /labels must be a list/],
  [{ op: 'toString' }, /op is one of createNode/],
  [{ op: 'deleteNode', id: uuid(1), detach: 'yes' }, /detach must be a boolean/],
  [{ op: 'setParticipant', name: '../CURRENT', bytes: new Uint8Array() }, /name must be/],
  [null, /a mutation is an object/],
])('%j is a malformed mutation', async (mutation, message) => {
  const store = await volume().open();
  await expect(store.commit(tx('t', node(1), mutation as never))).rejects.toMatchObject({
    code: 'INVALID_MUTATION',
    committed: false,
    mutation: 1,
    message: expect.stringMatching(message),
  });
});

test('ids are the same in either case, and what is read is a copy', async () => {
  const store = await volume().open();
  const id = 'ABCDEF00-0000-4000-8000-000000000001';
  await store.commit(
    tx('t', { op: 'createNode', id, labels: ['L'] }, { op: 'setProperty', id: id.toLowerCase(), key: 'k', value: [1] }),
  );
  const view = store.snapshot();
  view.node(id)!.labels.pop();
  (view.node(id)!.properties.k as number[]).pop();
  expect(view.node(id)).toEqual({ id: id.toLowerCase(), labels: ['L'], properties: { k: [1] } });
});
