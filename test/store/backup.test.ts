import fs from 'node:fs';
import { expect, test } from 'vitest';
import { storeCommand } from '../../cli/store/command.ts';
import { openStore } from '../../storage/index.ts';
import { startWriter } from './kills.ts';
import { capture, codeOf, currentPath, generations, node, openReal, scratch, stateOf, tx, volume } from './support.ts';

const load = tx('load', node(1), { op: 'setParticipant', name: 'p', bytes: Uint8Array.of(1) });

async function source() {
  const root = scratch();
  const store = await openReal(`${root}/s`);
  await store.commit(load, { bulk: true });
  await store.checkpoint('loaded');
  await store.apply(node(2));
  return { root, store, to: `${root}/deep/copy` };
}

test('a backup holds the state, the receipts and the checkpoints, and shares no file with its source', async () => {
  const { root, store, to } = await source();
  const pending = store.commit(tx('pending', node(3)));
  expect(await store.backup(to)).toEqual({ generation: 5, sequence: 3, checkpoints: 1, bytes: expect.any(Number) });
  const copy = await openReal(to, { create: false });
  expect([stateOf(copy), stateOf(copy, 'loaded'), await copy.verify()]).toEqual([
    stateOf(store),
    stateOf(store, 'loaded'),
    await store.verify(),
  ]);
  expect([await copy.commit(load), copy.receipt('pending')]).toEqual([store.receipt('load'), await pending]);
  const inodes = (dir: string) =>
    new Set(generations(dir).map((name) => fs.statSync(`${dir}/${name}/nodes.parquet`).ino));
  expect([inodes(to).size, new Set([...inodes(to), ...inodes(`${root}/s`)]).size]).toEqual([1, 2]);
});

test('a store in memory is backed up to the disk', async () => {
  const [store, to] = [await openStore(':memory:', { waiveDurability: true }), scratch()];
  await store.commit(load);
  await store.backup(to);
  expect(stateOf(await openReal(to))).toEqual(stateOf(store));
});

test('a place that is taken or unfit is refused, and left as it is', async () => {
  const { root, store, to } = await source();
  await store.backup(to);
  fs.mkdirSync(`${root}/lost/gen-0000000007`, { recursive: true });
  fs.writeFileSync(`${root}/file`, '');
  const before = fs.readdirSync(root, { recursive: true });
  const places = [
    to,
    `${root}/s`,
    root,
    `${root}/lost`,
    `${root}/file`,
    `${root}/file/x`,
    `${currentPath(`${root}/s`)}/x`,
    '',
  ];
  const codes = [];
  for (const place of places) codes.push(await codeOf(() => store.backup(place)));
  expect(codes).toEqual([...Array(4).fill('ALREADY_EXISTS'), ...Array(4).fill('INVALID_ARGUMENT')]);
  const picky = await openReal(`${root}/s`, {
    readOnly: true,
    admission: () => ({ refusals: [{ code: 'VOLATILE', cause: '', remedy: '' }] }),
  });
  expect(await codeOf(() => picky.backup(`${root}/new`))).toBe('NOT_ADMITTED');
  expect(fs.readdirSync(root, { recursive: true })).toEqual(before);
});

test('half a backup is no store, and is started again', async () => {
  const { store, to } = await source();
  fs.mkdirSync(`${to}/gen-0000000001`, { recursive: true });
  fs.writeFileSync(`${to}/CURRENT.unfinished`, '');
  await expect(openReal(to)).rejects.toMatchObject({
    code: 'CURRENT_MISSING',
    message: expect.stringContaining('run it again'),
  });
  await store.backup(to);
  expect(fs.readdirSync(to)).toEqual(['CURRENT', 'LOCK', 'gen-0000000002', 'gen-0000000004']);
});

test('damage is not copied', async () => {
  const { root, to } = await source();
  const reader = await openReal(`${root}/s`, { readOnly: true });
  fs.unlinkSync(`${root}/s/gen-0000000002/MANIFEST`);
  await expect(reader.backup(to)).rejects.toMatchObject({
    code: 'FILE_MISSING',
    message: expect.stringContaining('checkpoint'),
  });
  fs.writeFileSync(`${currentPath(`${root}/s`)}/participant-p`, 'x');
  expect([await codeOf(() => reader.backup(to)), fs.readdirSync(to)]).toEqual(['DIGEST_MISMATCH', ['LOCK']]);
});

test('beside a writer in another process, each backup is a whole state with all that was acknowledged', async () => {
  const root = scratch();
  const writer = startWriter(`${root}/s`, 1);
  try {
    await writer.until(2);
    for (let at = 0; at < 12; at++) {
      const acknowledged = writer.lines.length - 1;
      const { stdout } = await capture(storeCommand, 'backup', `${root}/s`, `${root}/${at}`, '--waive-durability');
      const { sequence, nodes } = await (await openReal(`${root}/${at}`)).verify();
      expect([JSON.parse(stdout).sequence, nodes]).toEqual([sequence, sequence]);
      expect(sequence).toBeGreaterThanOrEqual(acknowledged);
      await writer.until(writer.lines.length + 1);
    }
  } finally {
    await writer.kill();
  }
});

test('with no locks, a reader and a backup start again if the writer collects what they are reading', async () => {
  const { open, disk } = volume();
  const writer = await open();
  await writer.commit(load);
  let overtakes = 0;
  const openSync = (path: string, flags: string) => {
    if (path.startsWith('/s/') && path.endsWith('edges.parquet') && overtakes-- > 0) {
      void Promise.all([writer.checkpoint('c'), writer.dropCheckpoint('c')]);
    }
    return disk.openSync(path, flags);
  };
  overtakes = 2;
  const reader = await open({ fs: { ...disk, openSync } as never, readOnly: true });
  overtakes = 2;
  expect(await reader.backup('/copy')).toMatchObject({ generation: 10 });
  expect(stateOf(await openStore('/copy', { fs: disk }))).toEqual(stateOf(writer));
});

test('the backup of a private store is private', async () => {
  const { root, store, to } = await source();
  fs.chmodSync(`${root}/s`, 0o700);
  await store.backup(to);
  expect(fs.statSync(to).mode & 0o777).toBe(0o700);
});
