import { execFileSync, spawnSync } from 'node:child_process';
import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import fs from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { openStore, preflight } from '../../storage/index.ts';
import { codeOf, generations, node, openReal, scratch, stateOf, uuid, volume } from './support.ts';

const MAIN = new URL('../../dist/cli/main.js', import.meta.url).pathname;

test('an argument of the wrong shape is refused, not ignored', async () => {
  const store = await volume().open();
  const view = store.snapshot();
  const wrong = (value: unknown) => value as never;
  const calls = [
    () => store.snapshot(wrong('v1')),
    () => store.snapshot(wrong({ name: 'v1' })),
    () => store.commit({ id: 't', mutations: [] }, wrong(null)),
    () => store.begin().commit(wrong({ bulk: 'no' })),
    () => view.neighbours(uuid(1), wrong('out')),
    () => view.neighbours(uuid(1), wrong({ type: ['A', 'B'] })),
    () => [...view.nodes(wrong({ label: 'N' }))],
    () => [...view.edges(wrong(['E']))],
    () => openStore(':memory:', wrong(null)),
    () => openStore(':memory:', wrong({ waiveDurability: 'false' })),
    () => openStore(':memory:', wrong({ clock: 5 })),
    () => openStore(':memory:', wrong({ limits: 5 })),
    () => openStore(scratch(), wrong({ locks: true })),
    () => openStore(new URL('data:,graph')),
    () => preflight(scratch(), wrong({ waiveDurability: 'false' })),
  ];
  for (const call of calls) expect(await codeOf(call), String(call)).toBe('INVALID_ARGUMENT');
});

test('preflight refuses a path where no directory can be made', async () => {
  const dir = scratch();
  fs.symlinkSync('nowhere/x', `${dir}/dangling`);
  fs.symlinkSync('loop', `${dir}/loop`);
  for (const name of ['dangling', 'dangling/below', 'loop', 'loop/below', 'x'.repeat(300)]) {
    const { refusals } = await preflight(`${dir}/${name}`, { waiveDurability: true });
    expect(refusals.map(({ code }) => code)).toEqual(['NOT_A_DIRECTORY']);
  }
});

test('a pipe given as the directory is not waited for', () => {
  const pipe = `${scratch()}/pipe`;
  execFileSync('mkfifo', [pipe]);
  const { stderr } = spawnSync(process.execPath, [MAIN, 'store', 'dump', pipe], { encoding: 'utf8', timeout: 10_000 });
  expect(stderr).toMatch(/^NOT_A_STORE/);
}, 20_000);

test('a writer whose LOCK was removed stops, since it no longer keeps another out', async () => {
  const dir = scratch();
  const first = await openReal(dir);
  fs.unlinkSync(`${dir}/LOCK`);
  const second = await openReal(dir);
  expect([await codeOf(() => first.apply(node(1))), await codeOf(() => second.apply(node(2)))]).toEqual([
    'WRITER_BUSY',
    'ok',
  ]);
});

test('a writer leaves alone a store that was put in the place of its own', async () => {
  const dir = scratch();
  const [stale, other] = [await openReal(`${dir}/s`), await openReal(`${dir}/other`)];
  await stale.apply(node(1));
  await other.apply(node(2));
  await other.close();
  fs.renameSync(`${dir}/s`, `${dir}/old`);
  fs.renameSync(`${dir}/other`, `${dir}/s`);
  expect(await codeOf(() => stale.apply(node(3)))).toBe('WRITER_BUSY');
  expect(Object.keys(stateOf(await openReal(`${dir}/s`)).nodes)).toEqual([uuid(2)]);
});

test('a folder inside an unreached generation does not stop collection, and no link is followed', async () => {
  const dir = scratch();
  const store = await openReal(`${dir}/s`);
  fs.mkdirSync(`${dir}/s/gen-0000000009/thumbnails`, { recursive: true });
  fs.symlinkSync(dir, `${dir}/s/gen-0000000009/thumbnails/link`);
  expect([await store.gc(), generations(`${dir}/s`)]).toEqual([{ removed: 1 }, ['gen-0000000001']]);
});

test('a subscriber to the statistics may call the store', async () => {
  const store = await volume().open();
  await store.apply(node(1));
  const compact = () => void store.compact();
  subscribe('powercut:store:commit', compact);
  onTestFinished(() => void unsubscribe('powercut:store:commit', compact));
  expect(await Promise.all([1, 2].map((n) => codeOf(() => store.apply(node(n)))))).toEqual(['ALREADY_EXISTS', 'ok']);
});
