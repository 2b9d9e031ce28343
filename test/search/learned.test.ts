// Correct programs whose states are hard to learn.
import crypto from 'node:crypto';
import fs from 'node:fs';
import { expect, test } from 'vitest';
import { check } from '../../index.ts';
import { list, quiet } from './subjects.ts';

const PASSES = { verdict: 'pass', exhaustive: true };

test('a time that only a state on the way holds', async () => {
  const session = { ...list((_, step) => (step === 'login' ? [Date.now()] : [])), operations: ['login', 'logout'] };
  expect(await check(session, { ...quiet, faults: ['kill'] })).toMatchObject(PASSES);
});

test('ids from a pool, after a dropped flush', async () => {
  let [pool, used] = [undefined, 0];
  const id = () => (pool ??= crypto.randomBytes(256)).toString('hex', used, (used += 8));
  const notes = list((items, text) => [...items, { id: id(), text }]);
  const open = ({ dir }) => (([pool, used] = [undefined, 0]), dir);
  expect(await check({ ...notes, open }, { ...quiet, faults: ['lost-flush'] })).toMatchObject({
    verdict: 'pass',
    bound: { reason: 'unexplored' },
    unexplored: [{ code: 'volatile-values' }],
  });
});

test('an order that `read` hides, and a later operation shows', async () => {
  const newest = list((items, key) => [...items, key].slice(-3));
  const cache = {
    ...newest,
    concurrency: 4,
    operations: ['a', 'b', 'c', 'd'],
    apply: (dir, key) => fs.promises.access(dir).then(() => newest.apply(dir, key)),
    read: (dir) => new Set(newest.read(dir)),
  };
  expect(await check(cache, { ...quiet, faults: ['kill'], budget: 60 })).toMatchObject(PASSES);
});
