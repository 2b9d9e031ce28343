// Each route runs the same programs as the reference model. A known mismatch is { case, route, reason }.
import fs from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { storeCommand } from '../../cli/store/command.ts';
import { mutationsOf } from '../../scenarios/store/mutations.ts';
import { emptyGraph, transact } from '../../scenarios/store/reference.ts';
import { Uuid } from '../../storage/index.ts';
import type { Mutation, Store } from '../../storage/index.ts';
import { text, value } from './arbitraries.ts';
import { capture, edge, node, scratch, stateOf, tx, uuid, volume } from './support.ts';

type Transaction = { id: string; mutations: Mutation[] };
type Step = Transaction | 'compact' | 'reopen';

/** A result is the receipt's sequence or an error code. */
interface Route {
  commit(transaction: Transaction): Promise<number | string>;
  compact(): Promise<unknown>;
  reopen(): Promise<unknown>;
  state(): unknown;
}

/** The tagged form, written again from its description so that the store's codec is not its own judge. */
function tagged(given: unknown): unknown {
  if (typeof given === 'bigint') return { $int64: `${given}` };
  if (Object.is(given, -0)) return { $float64: '-0' };
  if (typeof given === 'number' && !Number.isFinite(given)) return { $float64: `${given}` };
  if (given instanceof Uint8Array) return { $bytes: btoa(String.fromCharCode(...given)) };
  if (given instanceof Uuid) return { $uuid: given.value };
  if (given instanceof Date) return { $timestamp: given.toJSON() };
  if (Array.isArray(given)) return given.map(tagged);
  if (typeof given !== 'object' || given === null) return given;
  const keys = Object.keys(given);
  return keys.length === 1 && keys[0][0] === '$' ? { $map: taggedFields(given) } : taggedFields(given);
}

function taggedFields(object: object): object {
  return Object.fromEntries(Object.entries(object).map(([key, item]) => [key, tagged(item)]));
}

const taggedRow = (row: object) => ({
  ...taggedFields(row),
  ...('properties' in row && { properties: taggedFields(row.properties!) }),
});

const asDump = ({ nodes, edges, participants }: typeof emptyGraph) => {
  const rows = (table: object) =>
    Object.entries(table)
      .sort(([a], [b]) => (a < b ? -1 : 1))
      .map(([, row]) => taggedRow(row));
  const files = Object.entries(participants).map(([name, bytes]) => [name, { $bytes: btoa(bytes) }]);
  return { nodes: rows(nodes), edges: rows(edges), participants: Object.fromEntries(files) };
};

function reference(meaning = transact): Route {
  const committed: Transaction[] = [];
  let graph = emptyGraph;
  const canonical = ({ mutations }: Transaction) =>
    mutations.map((one) => ('labels' in one ? { ...one, labels: [...new Set(one.labels)] } : one));
  return {
    async commit(transaction) {
      const at = committed.findIndex(({ id }) => id === transaction.id);
      if (at >= 0)
        return isDeepStrictEqual(canonical(committed[at]), canonical(transaction)) ? at + 1 : 'IDEMPOTENCY_CONFLICT';
      const next = meaning(graph, transaction.mutations);
      if (typeof next === 'string') return next;
      graph = next;
      return committed.push(transaction);
    },
    compact: async () => {},
    reopen: async () => {},
    state: () => asDump(graph),
  };
}

async function library(
  commit: (store: Store, transaction: Transaction) => Promise<{ sequence: number }>,
): Promise<Route> {
  const { open } = volume();
  const options = { limits: { maxRuns: 4 } };
  let store = await open(options);
  return {
    commit: (transaction) =>
      commit(store, transaction).then(
        ({ sequence }) => sequence,
        ({ code }) => code,
      ),
    compact: () => store.compact(),
    reopen: async () => (store = await store.close().then(() => open(options))),
    state: () => asDump(stateOf(store)),
  };
}

async function commandLine(): Promise<Route> {
  const dir = scratch();
  const run = (name: string, ...rest: string[]) =>
    capture(storeCommand, name, `${dir}/store`, ...rest, '--waive-durability');
  await run('init');
  return {
    async commit({ id, mutations }) {
      fs.writeFileSync(`${dir}/in.json`, JSON.stringify({ id, mutations: mutations.map(taggedRow) }));
      const { status, stdout, stderr } = await run('commit', `${dir}/in.json`);
      return status === 0 ? JSON.parse(stdout).sequence : stderr.split(':')[0];
    },
    compact: () => run('compact'),
    reopen: async () => {},
    state: async () => JSON.parse((await run('dump')).stdout),
  };
}

const routes: Record<string, () => Promise<Route>> = {
  'auto-commit': () => library((store, transaction) => store.commit(transaction)),
  'explicit transaction': () =>
    library((store, { id, mutations }) => mutations.reduce((open, one) => open.add(one), store.begin(id)).commit()),
  'command line': commandLine,
};

async function trace(route: Route, program: Step[]) {
  const seen = [];
  for (const step of program) {
    const result = typeof step === 'string' ? await route[step]().then(() => step) : await route.commit(step);
    seen.push({ result, state: await route.state() });
  }
  return seen;
}

const remove = (n: number, detach = false): Mutation => ({ op: 'deleteNode', id: uuid(n), detach });
const triangle = tx('triangle', node(1), node(2), edge(5, 1, 2), edge(6, 2, 1), edge(7, 1, 1));

const cases: Record<string, Step[]> = {
  'all or nothing': [tx('a', node(1), edge(5, 1, 2)), tx('a', node(1)), tx('b', node(2), node(1))],
  'retry and conflict': [triangle, triangle, 'compact', 'reopen', triangle, tx('triangle', node(3))],
  'an empty transaction': [tx('a'), 'reopen', tx('a'), tx('b', node(1))],
  'detach from the base': [triangle, 'compact', tx('a', remove(1)), tx('b', remove(1, true)), 'reopen', 'compact'],
  'a node that comes back has no edges': [triangle, tx('a', remove(1, true), node(1)), tx('b', remove(1)), 'reopen'],
  'an edge id becomes a node id': [
    triangle,
    'compact',
    tx('a', { op: 'deleteEdge', id: uuid(5) }, node(5)),
    'reopen',
    'compact',
    'reopen',
  ],
  'an edge comes back elsewhere': [
    triangle,
    'compact',
    tx('a', remove(2, true), node(2), node(3), edge(5, 3, 3)),
    tx('b', remove(2)),
  ],
  'the wrong kind of id': [
    triangle,
    tx('a', remove(5)),
    tx('b', { op: 'deleteEdge', id: uuid(1) }),
    tx('c', { op: 'addLabel', id: uuid(5), label: 'L' }),
  ],
};

const seed = Number(process.env.POWERCUT_SEED ?? 1);
const transaction = fc.record({
  id: fc.nat(40).map(String),
  mutations: fc.array(mutationsOf(value, text), { maxLength: 2 }),
});
const step = fc.oneof({ weight: 6, arbitrary: transaction }, fc.constantFrom('compact', 'reopen'));
fc.sample(fc.array(step, { minLength: 25, maxLength: 25 }), {
  seed,
  numRuns: Number(process.env.POWERCUT_RUNS ?? 6),
}).forEach((program, at) => {
  cases[`seed ${seed}, program ${at}`] = [triangle, ...program, program[3], program[10]].map((one) =>
    typeof one === 'string' ? one : { ...one },
  );
});

async function mismatches(route: string, model: () => Route, programs = cases) {
  const found = [];
  for (const [name, program] of Object.entries(programs)) {
    if (!isDeepStrictEqual(await trace(await routes[route](), program), await trace(model(), program)))
      found.push(name);
  }
  return found;
}

const known: { case: string; route: string }[] = JSON.parse(
  fs.readFileSync(new URL('known-mismatches.json', import.meta.url), 'utf8'),
);

test.each(Object.keys(routes))('the %s route differs from the model in the listed cases only', async (route) => {
  expect(await mismatches(route, reference)).toEqual(
    known.filter((entry) => entry.route === route).map((entry) => entry.case),
  );
});

test('the programs reach every result', async () => {
  const results = new Set();
  for (const program of Object.values(cases))
    for (const { result } of await trace(reference(), program)) results.add(result);
  expect([...results]).toEqual(
    expect.arrayContaining([10, 'NOT_FOUND', 'ALREADY_EXISTS', 'NODE_HAS_EDGES', 'IDEMPOTENCY_CONFLICT']),
  );
});

test('a planted difference shows', async () => {
  const alwaysDetaching = () =>
    reference((graph, mutations) =>
      transact(
        graph,
        mutations.map((one) => (one.op === 'deleteNode' ? { ...one, detach: true } : one)),
      ),
    );
  const planted = { planted: cases['detach from the base'] };
  expect(await mismatches('auto-commit', alwaysDetaching, planted)).toEqual(['planted']);
});
