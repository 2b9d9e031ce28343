import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { REAL_PROFILES } from '../../faults/profiles.ts';
import { admits, type Tree } from './admits.ts';

const programs = gunzipSync(readFileSync(new URL('kernel-outcomes.jsonl.gz', import.meta.url)))
  .toString()
  .trim()
  .split('\n')
  .map((line) => JSON.parse(line));
const trees = programs.flatMap(({ id, calls, seen }) => seen.map((one: object) => ({ id, calls, ...one })));

const EXCEPTIONS: Record<string, string> = {
  'k1/187 btrfs after 5': "btrfs dropped a rename's old name, and never added the new one, which was then unlinked",
  'k1/187 btrfs after 6': 'the same tree, one call later',
  'k1/508 ext4-writeback after 3': "a stale block held another file's bytes; the model fills it with a fixed pattern",
};

describe('trees recorded on a real kernel', () => {
  test('there are 4,117', () => expect(trees).toHaveLength(4117));

  test.for([...REAL_PROFILES, 'posix'] as const)('%s admits all of its own but the listed ones', async (profile) => {
    const isOwn = (fs: string) => profile === 'posix' || fs === profile;
    const refused = [];
    for (const { id, calls, after, tree, fs } of trees) {
      if (isOwn(fs) && !(await admits(calls, after, tree, profile))) refused.push(`${id} ${fs} after ${after}`);
    }
    expect(refused).toEqual(Object.keys(EXCEPTIONS).filter((key) => isOwn(key.split(' ')[1]!)));
  });
});

describe('what a real profile forbids', () => {
  const start: Tree = { a: [['A', 100]], b: [['B', 8192]], d: null, 'd/c': [['C', 5000]] };
  const create = (path: string) => ({ op: 'writeFile', path, fill: 'p', length: 0 });

  test.for([
    ['posix', true],
    ['btrfs', true],
    ['ext4', false],
    ['ext4-writeback', false],
    ['xfs', false],
  ] as const)('on %s a later name survives without an earlier one: %s', async ([profile, allowed]) => {
    expect(await admits([create('t'), create('d/u')], 2, { ...start, 'd/u': [] }, profile)).toBe(allowed);
  });

  test.for([...REAL_PROFILES, 'posix'] as const)(
    'an fsynced new file keeps its name, except on posix: %s',
    async (profile) => {
      const calls = [{ op: 'mkdir', path: 'e' }, create('e/t'), { op: 'fsync', path: 'e/t' }];
      expect(await admits(calls, 3, start, profile)).toBe(profile === 'posix');
      expect(await admits(calls, 3, { ...start, e: null }, profile)).toBe(profile === 'posix');
      expect(await admits(calls, 2, start, profile)).toBe(true);
    },
  );
});
