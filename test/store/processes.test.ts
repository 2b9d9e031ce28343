import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { killRepeatedly, startWriter } from './kills.ts';
import { codeOf, generations, openReal, scratch } from './support.ts';

test('a writer killed at random loses and doubles nothing', async () => {
  expect((await killRepeatedly(scratch(), 5)).acknowledged).toBeGreaterThan(4);
});

test('beside a writer in another process, a second is busy and a reader is safe; the lock dies with it', async () => {
  const dir = scratch();
  const writer = startWriter(dir, 1);
  try {
    await writer.until(2);
    expect(await codeOf(() => openReal(dir))).toBe('WRITER_BUSY');
    const reader = await openReal(dir, { readOnly: true });
    const pinned = reader.snapshot();
    const path = `${dir}/gen-${String(pinned.generation).padStart(10, '0')}`;
    const files = fs.readdirSync(path);
    let latest = 0;
    while (latest < pinned.sequence + 40) {
      const view = reader.snapshot();
      expect([...view.nodes()]).toHaveLength(view.sequence);
      expect(view.sequence).toBeGreaterThanOrEqual(latest);
      latest = view.sequence;
      view.close();
      await setImmediate();
    }
    expect(fs.readdirSync(path)).toEqual(files);
    await reader.close();
  } finally {
    await writer.kill();
  }
  const store = await openReal(dir);
  await store.gc();
  expect(generations(dir)).toHaveLength(1 + store.checkpoints().length);
});

test('importing the store patches nothing, and loads neither Parquet, Arrow nor memfs', () => {
  const script = `
    import fs from 'node:fs';
    import { createRequire } from 'node:module';
    const before = { ...fs };
    const exported = Object.keys(await import(${JSON.stringify(new URL('../../dist/storage/index.js', import.meta.url))}));
    const loaded = Object.keys(createRequire(import.meta.url).cache).filter((path) => /parquet|arrow|memfs/.test(path));
    console.log(JSON.stringify({ exported, loaded, patched: Object.keys(before).filter((name) => fs[name] !== before[name]) }));`;
  expect(
    JSON.parse(execFileSync(process.execPath, ['--input-type=module', '-e', script], { encoding: 'utf8' })),
  ).toEqual({
    exported: ['StoreError', 'Uuid', 'openStore', 'preflight'],
    loaded: [],
    patched: [],
  });
});
