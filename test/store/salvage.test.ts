import fs from 'node:fs';
import { expect, test } from 'vitest';
import { storeCommand } from '../../cli/store/command.ts';
import { emptyGraph } from '../../scenarios/store/reference.ts';
import { salvage } from '../../storage/copies/salvage.ts';
import { openStore } from '../../storage/index.ts';
import { siteAt } from '../../storage/open.ts';
import {
  capture,
  codeOf,
  currentPath,
  edge,
  generations,
  node,
  openReal,
  scratch,
  sha256,
  stateOf,
  tx,
  uuid,
  volume,
} from './support.ts';

const participant = (name: string) => ({ op: 'setParticipant', name, bytes: Buffer.from(name) }) as const;
const HISTORY = [
  tx('t1', node(1), participant('early')),
  tx('t2', node(2, { text: '.'.repeat(9000) }), edge(3, 1, 2), participant('late')),
  tx('t3', node(4), edge(5, 4, 4)),
  tx('t4', edge(6, 4, 1), { op: 'setProperty', id: uuid(1), key: 'k', value: 1 }),
  tx('t5', node(7)),
];

/** A checkpoint after t1, a base with t2, one folded run with t3 and t4, and a run with t5. */
async function wrecked({ checkpoint = true, history = HISTORY } = {}) {
  const { open, disk } = volume();
  const store = await open({ limits: { maxRuns: 2 } });
  const states = [emptyGraph];
  for (const one of history) {
    await store.commit(one, { bulk: one.id === 't2' });
    states.push(stateOf(store));
    if (one.id === 't1' && checkpoint) await store.checkpoint('first');
  }
  const receipts = HISTORY.map(({ id }) => store.receipt(id));
  await store.close();
  const head = currentPath('/s', disk);
  const flip = (path: string, at?: number) => {
    const bytes = disk.readFileSync(path);
    bytes[at === undefined ? bytes.length >> 1 : (at + bytes.length) % bytes.length] ^= 1;
    disk.writeFileSync(path, bytes);
  };
  const save = async (options = {}, medium: object = disk) => {
    disk.rmSync('/to', { recursive: true, force: true });
    const report = salvage(siteAt('/s', { fs: medium as never }), '/to', {
      partial: false,
      unverified: false,
      ...options,
    });
    const copy = await openStore('/to', { fs: disk, create: false });
    expect(await copy.verify()).toMatchObject({ sequence: report.sequence, nodes: report.nodes, edges: report.edges });
    return { report, copy, lost: report.leftBehind.map((loss) => ({ ...loss, cause: undefined })) };
  };
  return { open, disk, head, states, receipts, flip, save };
}

test('an undamaged store is saved whole', async () => {
  const { states, receipts, save } = await wrecked();
  const { report, copy } = await save();
  expect(report).toMatchObject({ complete: true, leftBehind: [], damage: [], warnings: [], checkpoints: ['first'] });
  expect([stateOf(copy), stateOf(copy, 'first')]).toEqual([states[5], states[1]]);
  expect(await Promise.all(HISTORY.map((one) => copy.commit(one)))).toEqual(receipts);
});

test('a damaged run costs its transaction and those after it, which can then be committed again', async () => {
  const { head, states, flip, save } = await wrecked();
  flip(`${head}/run-000001.delta`, -1);
  const { report, copy, lost } = await save();
  expect([report.complete, stateOf(copy), lost]).toEqual([
    false,
    states[3],
    [{ what: 'transactions', from: 4, to: 5, ids: ['t4', 't5'] }],
  ]);
  expect(report.warnings).toEqual([expect.stringContaining('may have set them')]);
  for (const one of HISTORY) await copy.commit(one);
  expect([stateOf(copy), copy.snapshot().sequence]).toEqual([states[5], 5]);
});

test('a run that is whole, but not the one that the manifest names, is not replayed', async () => {
  const [{ disk, head, save }, other] = [
    await wrecked(),
    await wrecked({ history: HISTORY.with(4, tx('t5', node(8))) }),
  ];
  disk.writeFileSync(`${head}/run-000002.delta`, other.disk.readFileSync(`${head}/run-000002.delta`));
  expect((await save()).lost).toEqual([{ what: 'transactions', from: 5, to: 5, ids: [] }]);
});

test('with a table lost, the state is the latest whole one, or on request the rows that are left', async () => {
  const { head, states, flip, save } = await wrecked();
  flip(`${head}/edges.parquet`);
  const whole = await save();
  expect([stateOf(whole.copy), whole.lost]).toEqual([
    states[1],
    [
      { what: 'transactions', from: 2, to: 5, ids: ['t3', 't4', 't5'] },
      { what: 'participant', name: 'late' },
    ],
  ]);
  const { copy, lost } = await save({ partial: true });
  const { [uuid(3)]: _, ...edges } = states[5].edges;
  expect([stateOf(copy), stateOf(copy, 'first'), copy.receipt('t2')]).toEqual([
    { ...states[5], edges },
    states[1],
    undefined,
  ]);
  expect(lost).toEqual([
    { what: 'edges', rows: 1 },
    { what: 'receipts', from: 1, to: 5 },
  ]);
});

test('with the nodes lost and no earlier state, their edges go too', async () => {
  const { disk, head, save } = await wrecked({ checkpoint: false });
  disk.unlinkSync(`${head}/nodes.parquet`);
  const { copy, lost } = await save();
  const { nodes, edges } = stateOf(copy);
  expect([Object.keys(nodes), Object.keys(edges)]).toEqual([[uuid(4), uuid(7)], [uuid(5)]]);
  expect(lost.slice(0, 3)).toEqual([
    { what: 'nodes', rows: 2 },
    { what: 'edges', rows: 1 },
    { what: 'edges', rows: 1 },
  ]);
  expect([...copy.snapshot().arrow('nodes').getChild('surrogate')!]).toEqual([4n, 7n]);
});

test.each([
  ['receipts.bin', [{ what: 'receipts', from: 1, to: 2 }]],
  ['participant-late', [{ what: 'participant', name: 'late' }]],
  [
    'participant-early',
    [
      { what: 'participant', name: 'early' },
      { what: 'checkpoint', name: 'first' },
    ],
  ],
  ['../gen-0000000002/run-000001.delta', [{ what: 'checkpoint', name: 'first' }]],
  ['../gen-0000000002/MANIFEST', []],
  ['../CURRENT', []],
  ['MANIFEST', []],
])('a changed bit in %s costs the graph nothing, and else only %j', async (name, losses) => {
  const { head, states, flip, save } = await wrecked();
  flip(`${head}/${name}`);
  const { report, copy, lost } = await save();
  expect([{ ...stateOf(copy), participants: {} }, report.sequence, lost]).toEqual([
    { ...states[5], participants: {} },
    5,
    losses,
  ]);
  expect(report.damage.join()).toContain(name.split('/').at(-1));
});

test('with no manifest, the runs vouch for the base; a file that nothing vouches for is taken only on request', async () => {
  const { disk, head, states, save } = await wrecked();
  disk.unlinkSync(`${head}/MANIFEST`);
  expect((await save()).lost).toEqual([
    { what: 'transactions', from: 6, to: null, ids: [] },
    { what: 'participant', name: 'late' },
  ]);
  const { report, copy } = await save({ unverified: true });
  expect([stateOf(copy), stateOf(copy, 'gen-0000000002')]).toEqual([states[5], states[1]]);
  expect(report.warnings.join()).toMatch(/participant-late was taken with no digest/);
});

test('a CURRENT that is lost, or names what has been collected, gives way to the newest generation', async () => {
  const { disk, states, save } = await wrecked();
  disk.writeFileSync('/s/CURRENT', JSON.stringify({ format: 1, generation: 'gen-0000000005', manifest: sha256('') }));
  expect(stateOf((await save()).copy)).toEqual(states[5]);
  disk.unlinkSync('/s/CURRENT');
  disk.mkdirSync('/s/gen-0000000050');
  const { copy, lost } = await save();
  expect([stateOf(copy), lost]).toEqual([states[5], [{ what: 'generation', name: 'gen-0000000050' }]]);
});

test('with the current generation gone, the checkpoints are still found', async () => {
  const { disk, head, states, save } = await wrecked();
  disk.rmSync(head, { recursive: true });
  const { copy, lost } = await save();
  expect([stateOf(copy), stateOf(copy, 'gen-0000000002')]).toEqual([states[1], states[1]]);
  expect(lost).toEqual([{ what: 'transactions', from: 2, to: null, ids: [] }]);
});

test('a file that is missing here is taken from another generation', async () => {
  const { disk, head, save } = await wrecked();
  disk.unlinkSync(`${head}/participant-early`);
  expect((await save()).report).toMatchObject({ complete: true, damage: [expect.stringContaining('is missing')] });
});

test('a read that the medium fails is damage, and any other failed read ends the salvage', async () => {
  const { disk, save } = await wrecked();
  const failing = (code: string) => ({
    ...disk,
    openSync(path: string, flags: string) {
      if (/^\/s\/.*run-000002/.test(path)) throw Object.assign(new Error(code), { code });
      return disk.openSync(path, flags);
    },
  });
  expect((await save({}, failing('EIO'))).report).toMatchObject({
    sequence: 4,
    damage: [expect.stringContaining('(EIO)')],
  });
  for (const code of ['EMFILE', 'EACCES']) await expect(save({}, failing(code))).rejects.toThrow(code);
});

test('whatever is damaged, no row is wrong, and a report that says complete is right', async () => {
  const { disk, states, receipts, flip, save } = await wrecked();
  const folders = generations('/s', disk).map((name) => `/s/${name}`);
  const files = [
    '/s/CURRENT',
    ...folders.flatMap((folder) => disk.readdirSync(folder).map((name) => `${folder}/${name}`)),
  ];
  const places = Number(process.env.POWERCUT_RUNS ?? 3);
  const outcomes = new Set();
  for (const file of files) {
    const good = disk.readFileSync(file);
    const spots = Array.from({ length: places }, (_, n) => Math.floor(((n + 0.5) * good.length) / places));
    const damages = [0, good.length >> 1].map((length) => () => disk.truncateSync(file, length));
    for (const damage of [...damages, ...spots.map((at) => () => flip(file, at))]) {
      damage();
      const { report, copy } = await save();
      const [state, then] = [stateOf(copy), states[report.sequence]];
      expect([state.nodes, state.edges], file).toEqual([then.nodes, then.edges]);
      expect(states[5].participants).toMatchObject(state.participants);
      for (const name of report.checkpoints) expect(stateOf(copy, name)).toEqual(states[1]);
      if (report.complete) {
        expect([state, HISTORY.map(({ id }) => copy.receipt(id)), report.checkpoints.length], file).toEqual([
          states[5],
          receipts,
          1,
        ]);
      }
      outcomes.add(report.sequence);
      disk.writeFileSync(file, good);
    }
  }
  expect(outcomes).toEqual(new Set([1, 2, 3, 4, 5]));
});

test('the command changes nothing in the original, which still does not open', async () => {
  const root = scratch();
  const store = await openReal(`${root}/s`);
  for (const one of HISTORY) await store.commit(one);
  await store.close();
  fs.unlinkSync(`${root}/s/LOCK`);
  fs.truncateSync(`${currentPath(`${root}/s`)}/run-000005.delta`, 9);
  fs.symlinkSync(currentPath(`${root}/s`), `${root}/link`);
  const look = () =>
    ['', ...fs.readdirSync(`${root}/s`, { recursive: true, encoding: 'utf8' })].map((name) => {
      const stats = fs.statSync(`${root}/s/${name}`);
      return [name, stats.ctimeMs, stats.isFile() && sha256(fs.readFileSync(`${root}/s/${name}`))];
    });
  const before = look();
  const run = (from: string, to: string) =>
    capture(storeCommand, 'salvage', `${root}/${from}`, `${root}/${to}`, '--waive-durability');
  const { status, stdout, stderr } = await run('s', 'new');
  expect([status, JSON.parse(stdout).sequence, stderr]).toEqual([0, 4, expect.stringContaining('leftBehind')]);
  for (const to of ['s', 's/new', 'link/new']) expect((await run('s', to)).stderr).toMatch(/^INVALID_ARGUMENT/);
  expect([(await run('s', 'new')).stderr, (await run('none', 'other')).stderr]).toEqual([
    expect.stringMatching(/^ALREADY_EXISTS/),
    expect.stringMatching(/^NOT_A_STORE/),
  ]);
  expect((await capture(storeCommand, 'dump', `${root}/s`)).stderr).toMatch(/^RUN_TORN.*store salvage/);
  expect([look(), await codeOf(() => openReal(`${root}/s`))]).toEqual([before, 'RUN_TORN']);
});

test('where nothing is intact, or the format is a later one, no store is made', async () => {
  const { disk, head, save } = await wrecked({ checkpoint: false });
  for (const name of disk.readdirSync(head)) disk.writeFileSync(`${head}/${name}`, '');
  expect([await codeOf(save), disk.existsSync('/to/CURRENT')]).toEqual(['BASE_INVALID', false]);
  disk.writeFileSync('/s/CURRENT', '{"format":2}');
  expect(await codeOf(save)).toBe('UNSUPPORTED_VERSION');
});
