import { expect, test } from 'vitest';
import { ROOT } from '../../faults/disk/view.ts';
import { CachingView } from '../../histories/execute/caching-view.ts';
import { recall, RecoveryCache } from '../../histories/execute/recovery-cache.ts';
import { outcomes } from '../../index.ts';

const HUNG = { step: 'open', hung: true, text: 'open spins for ever' } as const;

function polling(cache: RecoveryCache, polls: number, result = HUNG as object) {
  const view = new CachingView({ lookup: () => undefined }, cache, cache.root(2, 0), true);
  for (let poll = 0; poll < polls; poll++) view.lookup(ROOT, 'lock');
  return view.conclude(result).result;
}

test('a hang that is cut off sooner or later than before is still deterministic, and a return is not', () => {
  const cache = new RecoveryCache();
  expect([50, 20, 80].map((polls) => polling(cache, polls))).toEqual([HUNG, HUNG, HUNG]);
  expect(() => polling(cache, 20, { key: '1', value: 1 })).toThrow(/not deterministic/);
});

test('the cache does not grow with a spin', () => {
  const cache = new RecoveryCache();
  polling(cache, 100_000);
  const asked: string[] = [];
  expect(recall(cache.root(2, 0), { lookup: (_, name) => void asked.push(name) }).result).toBe(HUNG);
  expect(asked.length).toBeLessThan(20_000);
});

test('a recovery that looks for another temporary name each time still gets its own answers', async () => {
  const names = ['a', 'b', 'c'];
  let opened = 0;
  const found = await outcomes(
    {
      open: (environment) => ({ ...environment, temporary: `tmp-${opened++}` }),
      operations: ['make'],
      apply: ({ dir, fs }) => names.forEach((name) => fs.mkdirSync(`${dir}/${name}`)),
      read: ({ dir, fs, temporary }) =>
        ['a', temporary, 'b', 'c'].filter((name) => fs.existsSync(`${dir}/${name}`)).join(''),
    },
    { faults: ['power'] },
  );
  const acknowledged = found.filter((it) => it.acknowledged === 1).map(({ state }) => state);
  expect(acknowledged.sort()).toEqual(['', 'a', 'ab', 'abc', 'ac', 'b', 'bc', 'c']);
});
