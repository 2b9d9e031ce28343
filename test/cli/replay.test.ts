import { readdirSync } from 'node:fs';
import { beforeAll, expect, test } from 'vitest';
import { GOOD, jsonLines, LOSING, project } from './support.ts';

const FILE = '.powercut/s-lost.json';
const { run, read, write, dir } = project({ 's.mjs': LOSING, 'fixed.mjs': GOOD });

beforeAll(async () => {
  await run('check', 's.mjs');
});

test('another process, in another folder, writes the same bytes', async () => {
  const other = project({ 's.mjs': LOSING });
  await other.run('check', 's.mjs');
  expect(other.read(FILE)).toBe(read(FILE));
});

test('a new process reproduces it, and exports the disk only to an empty folder', async () => {
  const { status, out } = await run('replay', FILE, '--export', 'disk', '--json');
  expect([status, jsonLines(out)]).toMatchObject([1, [{ replayed: 'reproduced', findings: [{ kind: 'lost' }] }]]);
  expect([read('disk/s.json'), read('disk/s.json.tmp')]).toEqual(['"light"', '"dark"']);
  write('taken/mine', 'keep');
  expect(await run('replay', FILE, '--export', 'taken')).toMatchObject({
    status: 2,
    err: expect.stringContaining('not an empty folder'),
  });
  expect(readdirSync(`${dir}/taken`)).toEqual(['mine']);
});

test('after a fix it passes', async () => {
  expect(await run('replay', FILE, '--scenario', 'fixed.mjs')).toMatchObject({
    status: 0,
    out: expect.stringContaining('✓ fixed: no longer fails'),
  });
});

test('a damaged file is refused', async () => {
  write('bad.json', read(FILE).replace('"depth":1', '"depth":2'));
  expect(await run('replay', 'bad.json')).toMatchObject({
    status: 2,
    out: '',
    err: expect.stringContaining('bad.json is damaged'),
  });
});
