import fs from 'node:fs';
import { crc32 } from 'node:zlib';
import { isDeepStrictEqual } from 'node:util';
import { describe, expect, onTestFinished, test } from 'vitest';
import { reseal } from '../../scenarios/store/reseal.ts';
import type { ManifestEdit } from '../../scenarios/store/reseal.ts';
import { encodeFrame } from '../../storage/journal/frames.ts';
import { codeOf, currentPath, edge, node, openReal, scratch, stateOf, tx, uuid, volume } from './support.ts';

/** A base, a participant and three runs; the second has a header and three records. */
async function small() {
  const { open, disk } = volume();
  const store = await open();
  await store.commit(
    tx('base', node(1, { a: 1n }), edge(2, 1, 1), {
      op: 'setParticipant',
      name: 'ontology',
      bytes: Uint8Array.of(1, 2),
    }),
    { bulk: true },
  );
  await store.commit(tx('one', node(3)));
  await store.commit(tx('two', node(4), edge(5, 3, 4)));
  await store.commit(tx('three', { op: 'setProperty', id: uuid(1), key: 'a', value: 'b' }));
  const path = currentPath('/s', disk);
  const run = (n: number) => `${path}/run-00000${n}.delta`;
  return { open, disk, path, run, state: stateOf(store) };
}

function framesOf(bytes: Buffer): Buffer[] {
  const length = bytes.length && 20 + bytes.readUInt32LE(12);
  return length ? [bytes.subarray(0, length), ...framesOf(bytes.subarray(length))] : [];
}

function withVersion(frame: Buffer, version: number) {
  frame.writeUInt32LE(version, 4);
  frame.writeUInt32LE(crc32(frame.subarray(4, 20)), 0);
  return frame;
}

const replaced = (frame: Buffer, from: string, to: string) =>
  encodeFrame(frame.readUInt32LE(8), Buffer.from(frame.toString('latin1', 20).replace(from, to), 'latin1'));

test('every changed byte and every truncation is refused or harmless', async () => {
  const { open, disk, path, state } = await small();
  // Taking 40,000 stack traces would cost more than all the rest.
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 0;
  onTestFinished(() => void Object.assign(Error, { stackTraceLimit }));
  const harmless: string[] = [];
  let tried = 0;
  for (const file of ['/s/CURRENT', ...disk.readdirSync(path).map((name) => `${path}/${name}`)]) {
    const good = disk.readFileSync(file);
    // CURRENT has no digest over it, so it gets every value of every byte.
    const masks = file === '/s/CURRENT' ? Array.from({ length: 255 }, (_, n) => n + 1) : [0];
    for (let at = 0; at < good.length; at++) {
      const changed = masks.map((mask) => Buffer.from(good).fill(good[at] ^ (mask || 1 << (at % 8)), at, at + 1));
      for (const bad of [good.subarray(0, at), ...changed]) {
        disk.writeFileSync(file, bad);
        tried++;
        await codeOf(async () => {
          const shown = stateOf(await open());
          harmless.push(isDeepStrictEqual(shown, state) ? `${file} ${at - good.length}` : 'a wrong state');
        });
      }
    }
    disk.writeFileSync(file, good);
  }
  expect(tried).toBeGreaterThan(40_000);
  // The last newline of CURRENT may go, or become one of JSON's three other spaces.
  expect(harmless).toEqual(Array(4).fill('/s/CURRENT -1'));
});

describe.each(['as published', 'resealed'])('with the manifest %s', (manifest) => {
  const finish = async ({ open, disk }: Awaited<ReturnType<typeof small>>) => {
    if (manifest === 'resealed') reseal(disk, '/s');
    return codeOf(open);
  };

  test.each<[string, string, (frames: Buffer[]) => Buffer[]]>([
    ['a payload cut short', 'RUN_TORN', ([a, b, c, d]) => [a, b, c, d.subarray(0, -1)]],
    ['a head cut short', 'RUN_TORN', ([a, b, c, d]) => [a, b, c, d.subarray(0, 7)]],
    ['a tail of zeros', 'RUN_TORN', ([a, b, c, d]) => [a, b, c, Buffer.alloc(d.length)]],
    ['the last record gone', 'RUN_TRUNCATED', ([a, b, c]) => [a, b, c]],
    ['no bytes', 'RUN_TRUNCATED', () => []],
    ['two records swapped', 'RUN_REORDERED', ([a, b, c, d]) => [a, b, d, c]],
    ['a record twice', 'RUN_DUPLICATED', ([a, b, c, d]) => [a, b, c, c, d]],
    ['a middle record gone', 'RUN_MISSING', ([a, b, , d]) => [a, b, d]],
    ['a changed payload', 'RUN_CHECKSUM', ([a, b, c, d]) => [a, b, c.fill(1, 30, 31), d]],
    ['a changed length', 'RUN_CHECKSUM', ([a, b, c, d]) => [a, b, c.fill(255, 12, 16), d]],
    ['a later version', 'UNSUPPORTED_VERSION', ([a, b, c, d]) => [a, b, withVersion(c, 2), d]],
    [
      'a record over its limit',
      'LIMIT_EXCEEDED maxRecordBytes',
      ([a, b, c]) => [a, b, c, encodeFrame(3, Buffer.alloc(2 ** 20))],
    ],
  ])('a run with %s is %s', async (_, code, damage) => {
    const store = await small();
    store.disk.writeFileSync(store.run(2), Buffer.concat(damage(framesOf(store.disk.readFileSync(store.run(2))))));
    expect(await finish(store)).toBe(code);
  });

  test.each<[string, (number | undefined)[]]>([
    ['RUN_REORDERED', [2, 1, 3]],
    ['RUN_DUPLICATED', [1, 1, 3]],
    ['RUN_MISSING', [1, undefined, 3]],
  ])('%s: the run files are %j', async (code, order) => {
    const store = await small();
    const contents = order.map((n) => n && store.disk.readFileSync(store.run(n)));
    contents.forEach((bytes, at) =>
      bytes ? store.disk.writeFileSync(store.run(at + 1), bytes) : store.disk.unlinkSync(store.run(at + 1)),
    );
    expect(await finish(store)).toBe(code);
  });

  test('a run of another store is RUN_FOREIGN', async () => {
    const [store, other] = [await small(), volume()];
    await (await other.open()).apply(node(3));
    store.disk.writeFileSync(
      store.run(1),
      other.disk.readFileSync(`${currentPath('/s', other.disk)}/run-000001.delta`),
    );
    expect(await finish(store)).toBe('RUN_FOREIGN');
  });
});

describe('a resealed generation', () => {
  test.each<[string, string, ManifestEdit]>([
    ['omits its last run', 'RUN_MISSING', (manifest) => manifest.runs.pop()],
    ['omits its first run', 'RUN_MISSING', (manifest) => manifest.runs.shift()],
    ['lists a run twice', 'RUN_DUPLICATED', (manifest) => manifest.runs.push(manifest.runs[2])],
    ['lists its runs backwards', 'RUN_REORDERED', (manifest) => manifest.runs.reverse()],
    ['has a later format', 'UNSUPPORTED_VERSION', (manifest) => (manifest.format = 2)],
    ['has another number', 'MANIFEST_INVALID', (manifest) => manifest.generation++],
    ['names a file above it', 'MANIFEST_INVALID', (manifest) => (manifest.participants[0].path = '../CURRENT')],
    [
      'names a file above it by a detour',
      'MANIFEST_INVALID',
      (manifest) => (manifest.runs[0].path = 'run-000001.delta/../../x'),
    ],
    ['names an absolute path', 'MANIFEST_INVALID', (manifest) => (manifest.base.nodes.path = '/s/CURRENT')],
    ['claims other surrogates', 'RUN_INVALID', (manifest) => manifest.nextSurrogate++],
    ['claims other rows', 'BASE_INVALID', (manifest) => manifest.base.nodes.rows++],
    ['claims a trillion rows', 'LIMIT_EXCEEDED maxTableBytes', (manifest) => (manifest.base.nodes.rows = 1e12)],
  ])('that %s is %s', async (_, code, edit) => {
    const { open, disk } = await small();
    reseal(disk, '/s', edit);
    expect(await codeOf(open)).toBe(code);
  });

  test.each([
    ['an edit in an earlier run', 2, 'RUN_FOREIGN', (frame: Buffer) => replaced(frame, '{}', '[]')],
    [
      'a record that is not msgpack',
      3,
      'RUN_INVALID',
      (frame: Buffer) => encodeFrame(frame.readUInt32LE(8), Buffer.from('ddffffffff', 'hex')),
    ],
    ['a value that is not JSON', 3, 'RUN_INVALID', (frame: Buffer) => replaced(frame, '"b"', '"b ')],
    ['a change to no row', 3, 'RUN_INVALID', (frame: Buffer) => replaced(frame, uuid(1), uuid(9))],
    ['a change routed to the wrong table', 3, 'RUN_INVALID', (frame: Buffer) => replaced(frame, 'nodes', 'edges')],
  ])('with %s is refused', async (_, n, code, damage) => {
    const { open, disk, run } = await small();
    const frames = framesOf(disk.readFileSync(run(n)));
    disk.writeFileSync(run(n), Buffer.concat(frames.with(-1, damage(frames.at(-1)!))));
    reseal(disk, '/s');
    expect(await codeOf(open)).toBe(code);
  });

  test('whose table is not Parquet, or is the other table, is BASE_INVALID', async () => {
    const { open, disk, path } = await small();
    for (const bytes of [Buffer.from('PAR1 no PAR1'), disk.readFileSync(`${path}/edges.parquet`)]) {
      disk.writeFileSync(`${path}/nodes.parquet`, bytes);
      reseal(disk, '/s', (manifest) => Object.assign(manifest, { runs: [], sequence: 1 }));
      expect(await codeOf(open)).toBe('BASE_INVALID');
    }
  });

  test('whose edges lack their nodes fails verify', async () => {
    const [{ open, disk, path }, empty] = [await small(), volume()];
    await empty.open();
    disk.writeFileSync(`${path}/nodes.parquet`, empty.disk.readFileSync('/s/gen-0000000001/nodes.parquet'));
    reseal(disk, '/s', (manifest) => Object.assign(manifest, { runs: [], sequence: 1 }).base.nodes.rows--);
    expect(await codeOf(async () => (await open()).verify())).toBe('BASE_INVALID');
  });
});

test('a symbolic link does not stand in for a file or a generation', async () => {
  for (const name of ['/nodes.parquet', '/MANIFEST', '']) {
    const dir = scratch();
    await (await openReal(dir)).close();
    const path = currentPath(dir) + name;
    fs.renameSync(path, `${dir}/elsewhere`);
    fs.symlinkSync(`${dir}/elsewhere`, path);
    for (const readOnly of [false, true]) expect(await codeOf(() => openReal(dir, { readOnly }))).toBe('FILE_MISSING');
  }
});

test('verify reads the checkpoints too, and does not trust memory', async () => {
  const { open, disk, path } = await small();
  const store = await open();
  await store.checkpoint('kept');
  expect(await store.verify()).toMatchObject({
    nodes: 3,
    edges: 2,
    runs: 3,
    participants: 1,
    checkpoints: 1,
    sequence: 4,
  });
  disk.appendFileSync(`${path}/MANIFEST`, ' ');
  expect(await codeOf(() => store.verify())).toBe('DIGEST_MISMATCH');
});
