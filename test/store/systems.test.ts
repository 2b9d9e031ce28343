import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { node, openReal, scratch } from './support.ts';

const here = (path: string) => fileURLToPath(new URL(path, import.meta.url));

const on =
  (SYSTEM: string) =>
  (...args: string[]) =>
    spawnSync(process.execPath, ['--require', here('fixtures/system.cjs'), here('../../dist/cli/main.js'), ...args], {
      encoding: 'utf8',
      env: { ...process.env, SYSTEM },
    });

test('on Alpine a writer takes the same lock as anywhere', async () => {
  const [powercut, dir] = [on('alpine'), scratch()];
  const store = await openReal(dir);
  expect(powercut('store', 'gc', dir, '--waive-durability').stderr).toMatch(/^WRITER_BUSY/);
  await store.close();
  expect(powercut('store', 'gc', dir, '--waive-durability')).toMatchObject({ status: 0, stderr: '' });
});

test('where the addon does not load, a store is read and checked, and a writer is refused with the remedy', async () => {
  const [powercut, dir] = [on('no addon'), scratch()];
  await (await openReal(dir)).apply(node(1));
  expect(JSON.parse(powercut('store', 'verify', dir).stdout)).toMatchObject({ nodes: 1 });
  expect(powercut('store', 'init', `${dir}/new`, '--waive-durability', '--waive', 'NO_LOCKS')).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/^NOT_ADMITTED: .*fs-native-extensions.*Install/),
  });
  expect(fs.existsSync(`${dir}/new`)).toBe(false);
  const { refusals } = JSON.parse(powercut('preflight', dir, '--json', '--waive-durability').stdout);
  expect(refusals).toMatchObject([{ code: 'NO_LOCKS' }]);
  expect(powercut('check', 'store', '--states', '5', '--no-out').status).toBe(0);
});
