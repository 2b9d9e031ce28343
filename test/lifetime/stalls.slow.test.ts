// Background work that falls behind a whole operation.
import fs from 'node:fs';
import { readFile, stat } from 'node:fs/promises';
import { expect, test } from 'vitest';
import { app, checked, replaceLater } from './support.ts';

/** A watcher reloads the list. `mayLand` says whether what it has read is still current. */
const reloading = (mayLand: (isCurrent: boolean) => boolean, whileReloading?: (it) => Promise<void>) =>
  app(
    (it) => {
      const reload = async () => {
        const before = it.items;
        it.isReloading = true;
        const loaded = JSON.parse(await readFile(it.file, 'utf8'));
        it.isReloading = false;
        if (mayLand(it.items === before && !it.isSaving)) it.items = loaded;
      };
      it.watcher = fs.watch(it.dir, (_, name) => void (name === 'items' && !it.isReloading && reload()));
    },
    {
      operations: ['a', 'b', 'c'],
      async apply(it, item) {
        const items = [...it.items, item];
        it.isSaving = true;
        for (let calls = 0; calls < 8; calls++) await stat(it.dir);
        await whileReloading?.(it);
        await replaceLater(it.file, items);
        Object.assign(it, { items, isSaving: false });
      },
      close: ({ watcher }) => watcher.close(),
    },
  );

test('a reload that falls behind a whole save is found early, and one that checks for that passes', async () => {
  const verdictOf = async (scenario) => (await checked(scenario, 'none', { states: 800 })).verdict;
  expect(await verdictOf(reloading(() => true))).toBe('fail');
  expect(await verdictOf(reloading((isCurrent) => isCurrent))).toBe('pass');
});

test('a stall ends although an operation polls until the stalled work is done', async () => {
  const poll = async (it) => {
    while (it.isReloading) await stat(it.dir);
  };
  const { verdict, unexplored } = await checked(
    reloading(() => false, poll),
    'none',
    { states: 300 },
  );
  expect([verdict, unexplored]).toEqual(['pass', []]);
});
