import fs from 'node:fs';
import { describe, expect, test } from 'vitest';
import type { Store } from '../../storage/index.ts';
import { codeOf, currentPath, edge, node, openReal, scratch, stateOf, tx, volume } from './support.ts';

const FILES = ['nodes.parquet', 'edges.parquet', 'receipts.bin', 'run-000001.delta', 'participant-p', 'MANIFEST'];
const load = tx('load', node(1), edge(2, 1, 1), { op: 'setParticipant', name: 'p', bytes: Uint8Array.of(1, 2, 3) });

async function fill(store: Store) {
  await store.commit(load, { bulk: true });
  await store.apply(node(3));
  return store;
}

/** A store whose files can decay: a bit changes, and no time does. */
async function decaying() {
  const { open, disk } = volume();
  const control = { full: false };
  const timeless = (stats: fs.Stats) => Object.assign(stats, { mtimeMs: 0 });
  const medium = {
    ...disk,
    lstatSync: (path: string) => timeless(disk.lstatSync(path)),
    writeSync: (...args: [number, Uint8Array]) => (control.full ? 0 : disk.writeSync(...args)),
  };
  const store = await fill(await open({ fs: medium as never }));
  const decay = (name: string, folder = currentPath('/s', disk)) => {
    const bytes = disk.readFileSync(`${folder}/${name}`);
    bytes[bytes.length >> 1] ^= 1;
    disk.writeFileSync(`${folder}/${name}`, bytes);
  };
  return { open, disk, store, control, decay };
}

test.each(FILES)('a writer whose verify finds %s damaged says so, and writes it again from memory', async (name) => {
  const { open, store, decay } = await decaying();
  const [state, receipt] = [stateOf(store), store.receipt('load')];
  decay(name);
  await expect(store.verify()).rejects.toThrow(/written the current state again from memory/);
  const reader = await open({ readOnly: true });
  expect([stateOf(reader), reader.receipt('load')]).toEqual([state, receipt]);
  expect(await store.apply(node(4))).toMatchObject({ sequence: 3, path: 'delta' });
  expect(await store.verify()).toMatchObject({ nodes: 3 });
});

test('until the repair succeeds, nothing is acknowledged', async () => {
  const { open, store, control, decay } = await decaying();
  await store.checkpoint('earlier');
  await store.compact();
  decay('nodes.parquet');
  control.full = true;
  await expect(store.verify()).rejects.toMatchObject({
    code: 'DIGEST_MISMATCH',
    message: expect.stringContaining('ENOSPC'),
  });
  const writes = [
    () => store.apply(node(4)),
    () => store.commit(load),
    () => store.checkpoint('earlier'),
    () => store.compact(),
  ];
  for (const write of writes) expect(await codeOf(write)).toMatch(/IO_ERROR|COMMIT_UNCERTAIN/);
  control.full = false;
  await store.commit(load);
  expect(await (await open()).verify()).toMatchObject({ sequence: 2, checkpoints: 1 });
});

test('a damaged checkpoint is named as one, and does not stop the writer', async () => {
  const { disk, store, decay } = await decaying();
  const folder = currentPath('/s', disk);
  await store.checkpoint('old');
  decay('MANIFEST', folder);
  await expect(store.verify()).rejects.toThrow(/in a checkpoint/);
  await store.apply(node(4));
  await store.dropCheckpoint('old');
  expect(await store.verify()).toMatchObject({ nodes: 3 });
});

describe('with no verify of its own', () => {
  const damages = {
    overwritten: (path: string) => fs.writeFileSync(path, 'x', { flag: 'r+' }),
    truncated: (path: string) => fs.truncateSync(path, 1),
    removed: (path: string) => fs.unlinkSync(path),
  };
  const actions = {
    commit: (store: Store) => store.apply(node(4)),
    checkpoint: (store: Store) => store.checkpoint('c'),
    compact: (store: Store) => store.compact(),
    close: (store: Store) => store.close(),
  };

  test.each([
    ['nodes.parquet', 'overwritten', 'commit'],
    ['edges.parquet', 'overwritten', 'compact'],
    ['receipts.bin', 'removed', 'commit'],
    ['run-000001.delta', 'truncated', 'close'],
    ['participant-p', 'truncated', 'compact'],
    ['MANIFEST', 'overwritten', 'checkpoint'],
  ] as const)('a writer notices that %s was %s, at its next %s', async (name, damage, action) => {
    const dir = scratch();
    const store = await fill(await openReal(dir));
    damages[damage](`${currentPath(dir)}/${name}`);
    await actions[action](store);
    expect(await (await openReal(dir, { readOnly: true })).verify()).toMatchObject({ edges: 1, participants: 1 });
  });

  test('a file that was only touched is read, and not rewritten', async () => {
    const dir = scratch();
    const store = await fill(await openReal(dir));
    fs.utimesSync(`${currentPath(dir)}/nodes.parquet`, 1, 1);
    await store.apply(node(4));
    expect(await store.verify()).toMatchObject({ runs: 2 });
  });
});
