// npx tsx bench/store.ts [EDGES] [DIR]. What is compared is measured in turns, so that noise falls on both sides.
import { hash, randomUUID } from 'node:crypto';
import { subscribe } from 'node:diagnostics_channel';
import fs from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { openStore, preflight } from '../storage/index.ts';
import type { CommitStatistics, Mutation, Store } from '../storage/index.ts';
import { bareCommitter, sqliteCommitter } from './store-baselines.ts';

const EDGES = Number(process.argv[2] ?? 1_000_000);
const root = fs.mkdtempSync(`${process.argv[3] ?? tmpdir()}/powercut-bench-`);
const require = createRequire(import.meta.url);

interface Subject {
  readonly store: Store;
  readonly edge: () => Mutation;
}

const median = (times: number[]): number => times.toSorted((a, b) => a - b)[times.length >> 1]!;
const mean = (times: number[]): number => times.reduce((a, b) => a + b) / times.length;

async function inTurns<Name extends string>(
  rounds: number,
  work: Record<Name, () => unknown>,
): Promise<Record<Name, number[]>> {
  const names = Object.keys(work) as Name[];
  const times = Object.fromEntries(names.map((name) => [name, [] as number[]])) as Record<Name, number[]>;
  for (let round = 0; round < rounds; round++) {
    for (const name of round % 2 === 0 ? names : names.toReversed()) {
      const start = performance.now();
      await work[name]();
      times[name].push(performance.now() - start);
    }
  }
  return times;
}

async function build(name: string, edges: number): Promise<Subject> {
  const loader = await openStore(`${root}/${name}`);
  const nodes = Array.from({ length: edges / 10 }, () => randomUUID());
  const pick = (): string => nodes[Math.floor(Math.random() * nodes.length)]!;
  const edge = (): Mutation => ({
    op: 'createEdge',
    id: randomUUID(),
    from: pick(),
    to: pick(),
    type: 'KNOWS',
    properties: { weight: Math.random() },
  });
  const created = nodes.map((id): Mutation => ({ op: 'createNode', id, labels: ['Person'] }));
  await loader.commit({ id: 'load', mutations: created.concat(Array.from({ length: edges }, edge)) }, { bulk: true });
  await loader.close();
  // A new handle, whose first commit also pays for preflight.
  return { store: await openStore(`${root}/${name}`), edge };
}

/** One commit for each, in one publication. In memory, since flushes would hide the work. */
async function setParticipants(count: number): Promise<void> {
  const store = await openStore(':memory:');
  const bytes = Uint8Array.of(1);
  await Promise.all(
    Array.from({ length: count }, (_, at) => store.apply({ op: 'setParticipant', name: `p${at}`, bytes })),
  );
}

function hashAndDecode(dir: string): void {
  const { generation } = JSON.parse(fs.readFileSync(`${dir}/CURRENT`, 'utf8')) as { generation: string };
  for (const name of ['nodes', 'edges']) {
    const bytes = fs.readFileSync(`${dir}/${generation}/${name}.parquet`);
    hash('sha256', bytes);
    require('apache-arrow').tableFromIPC(require('parquet-wasm/node').readParquet(bytes).intoIPCStream());
  }
}

function figure(what: string, value: number, unit: string): void {
  console.log(`  ${what.padEnd(58)} ${value.toFixed(2).padStart(10)} ${unit}`);
}

function target(what: string, value: number, bound: '<=' | '>=', limit: number): void {
  const met = bound === '<=' ? value <= limit : value >= limit;
  console.log(`${met ? '✓' : '✗'} ${what.padEnd(58)} ${value.toFixed(2).padStart(10)} (${bound} ${limit})`);
  if (!met) process.exitCode = 1;
}

try {
  console.log(`${EDGES} edges, ${(await preflight(root)).filesystem}, Node ${process.versions.node}`);
  const [large, small] = [await build('large', EDGES), await build('small', 1000)];
  const one = ({ store, edge }: Subject): Promise<unknown> => store.apply(edge());
  const journal = sqliteCommitter(`${root}/journal.db`, 'journal');
  const growing = sqliteCommitter(`${root}/growing.db`, 'growing wal');
  const wal = sqliteCommitter(`${root}/wal.db`, 'wal');
  const written: number[] = [];
  subscribe('powercut:store:commit', (message) => {
    const { path, bytes, transactions } = message as CommitStatistics;
    if (path === 'delta' && transactions === 1) written.push(bytes);
  });

  // The bare calls show how much of a mean or a worst case is the machine's.
  const { steady, control } = await inTurns(1000, {
    steady: () => one(large),
    control: bareCommitter(`${root}/control`),
  });
  await large.store.compact();
  const single = await inTurns(400, {
    large: () => one(large),
    small: () => one(small),
    bare: bareCommitter(`${root}/bare`),
  });
  const opening = await inTurns(7, {
    store: async () => (await openStore(`${root}/large`, { readOnly: true })).close(),
    bare: () => hashAndDecode(`${root}/large`),
  });
  const { full } = await inTurns(5, {
    full: () => large.store.commit({ id: randomUUID(), mutations: [large.edge()] }, { bulk: true }),
  });
  const callers = (subject: Subject) => (): Promise<unknown> =>
    Promise.all(Array.from({ length: 64 }, () => one(subject)));
  const sixtyFour = (commit: () => void) => (): void => Array.from({ length: 64 }).forEach(commit);
  const batches = await inTurns(65 * 3, {
    large: callers(large),
    small: callers(small),
    growing: sixtyFour(growing),
    wal: sixtyFour(wal),
  });
  const participants = await inTurns(3, { many: () => setParticipants(4000), few: () => setParticipants(1000) });
  await large.store.compact();
  const { sustained } = await inTurns(1200, { sustained: callers(large) });
  const { reopening } = await inTurns(3, {
    reopening: async () => (await openStore(`${root}/large`, { readOnly: true })).close(),
  });
  const sqlite = await inTurns(300, { journal, growing, wal });

  const delta = median(single.large);
  const rate = (times: number[]): number => 64_000 / mean(times);
  figure('one-edge commit, median', delta, 'ms');
  figure('1,000 one-edge commits, median', median(steady), 'ms');
  figure('1,000 one-edge commits, mean', mean(steady), 'ms');
  figure('1,000 times the bare calls: mean / median', mean(control) / median(control), '');
  figure('1,000 times the bare calls: the worst', Math.max(...control), 'ms');
  figure('most written by one commit, a fold', Math.max(...written) / 1024, 'KiB');
  figure('one-edge commit on 1,000 edges, median', median(single.small), 'ms');
  figure('its bare system calls, median', median(single.bare), 'ms');
  figure('one-edge commit through Parquet, median', median(full), 'ms');
  figure('opening with 400 commits in runs, median', median(opening.store), 'ms');
  figure('hashing and decoding its Parquet, median', median(opening.bare), 'ms');
  figure('SQLite one-row commit, rollback journal, median', median(sqlite.journal), 'ms');
  figure('SQLite one-row commit, growing WAL, median', median(sqlite.growing), 'ms');
  figure('SQLite one-row commit, reused WAL, median', median(sqlite.wal), 'ms');
  figure('64 callers, one publication, median', median(batches.large), 'ms');
  figure('64 callers from 1,000 edges, one publication, median', median(batches.small), 'ms');
  figure('64 callers from 1,000 edges, with compaction', rate(batches.small), '/s');
  figure('64 callers, 76,800 commits', rate(sustained), '/s');
  figure('their slowest publication', Math.max(...sustained), 'ms');
  figure('opening with those in runs, median', median(reopening), 'ms');
  target('commit / commit on 1,000 edges', delta / median(single.small), '<=', 1.5);
  target('commit / its bare system calls', delta / median(single.bare), '<=', 1.5);
  target('mean KiB written by a commit, folds included', mean(written) / 1024, '<=', 32);
  target('1,000 commits: mean / median', mean(steady) / median(steady), '<=', 1.5);
  target('1,000 commits: the worst, in ms', Math.max(...steady), '<=', 50);
  target('4,000 participants set at once / 1,000', median(participants.many) / median(participants.few), '<=', 6);
  target('commit through Parquet / commit', median(full) / delta, '>=', 50);
  target('opening / hashing and decoding', median(opening.store) / median(opening.bare), '<=', 2);
  target('64 callers / SQLite, growing WAL, by medians', median(batches.growing) / median(batches.large), '>=', 3);
  target('64 callers / SQLite, reused WAL, by medians', median(batches.wal) / median(batches.large), '>=', 3);
  await Promise.all([large.store.close(), small.store.close()]);
} finally {
  fs.rmSync(root, { recursive: true });
}
