import fs from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { REAL_PROFILES } from '../../faults/profiles.ts';
import { knownException } from './exceptions.ts';
import { recordPrograms, unadmitted, type Recording } from './programs.ts';
import { needsKernel } from './support.ts';

test.for(REAL_PROFILES)('the %s profile admits the trees that this kernel leaves', async (filesystem, context) => {
  needsKernel(context);
  const recordings = await recordPrograms(filesystem, ['suite/0', 'suite/1', 'suite/2', 'suite/3']);
  expect(recordings.flatMap(({ seen }) => seen).length).toBeGreaterThan(4);
  for (const found of await unadmitted(recordings))
    expect(await knownException(found), JSON.stringify(found)).toBeDefined();
});

test('the known exceptions are recognised, and excuse nothing else', async () => {
  const lines = gunzipSync(fs.readFileSync(new URL('../profiles/kernel-outcomes.jsonl.gz', import.meta.url)));
  const odd = lines
    .toString()
    .match(/^\{"id":"k1\/(187|508)".*/gm)!
    .map((line): Recording => JSON.parse(line));
  const reasons = [];
  for (const found of await unadmitted(odd)) reasons.push(await knownException(found));
  expect(reasons).toEqual(['a rename lost both names', 'a rename lost both names', 'stale bytes']);

  // No call touches `a`.
  const [{ calls, seen }] = odd as [Recording];
  for (const filesystem of ['ext4-writeback', 'btrfs'] as const) {
    const tree = { ...seen[0]!.tree, a: [['p', 100] as [string, number]] };
    const wrong = { id: 'wrong', calls, provoked: [], seen: [{ fs: filesystem, after: 4, tree }] };
    expect(await unadmitted([wrong])).toHaveLength(1);
    expect(await knownException(wrong)).toBeUndefined();
  }
});

test('a reused block is an exception only on ext4-writeback, and only once the file was freed', async () => {
  const calls = [
    { op: 'writeFile', path: 't', fill: 's', length: 6000 },
    { op: 'rename', path: 't', to: 'a' },
  ];
  const tree = { a: [['s', 100]], b: [['B', 8192]], d: null, 'd/c': [['C', 5000]] };
  const reasonFor = (fs: string, after: number) => knownException({ calls, seen: [{ fs, after, tree }] } as never);
  expect(await reasonFor('ext4-writeback', 2)).toBe('a freed block was reused');
  expect([await reasonFor('ext4-writeback', 1), await reasonFor('ext4', 2)]).toEqual([undefined, undefined]);
});
