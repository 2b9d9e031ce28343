import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';

function node(...args: string[]) {
  const cwd = fileURLToPath(new URL('../..', import.meta.url));
  const { status, stdout, stderr } = spawnSync(process.execPath, args, {
    cwd,
    encoding: 'utf8',
    env: { ...process.env, NO_COLOR: '1' },
  });
  expect(status, stdout + stderr).toBe(0);
  return stdout;
}

test('the machine works under node:test', () => {
  expect(node('--test', '--test-reporter=tap', 'test/runtime/fixtures/node-test.mjs')).toContain('# pass 4');
});

test("the machine works in vitest's threads pool", () => {
  const files = ['test/runtime/virtual.test.ts', 'test/runtime/modules.test.ts'];
  expect(node('node_modules/vitest/vitest.mjs', 'run', '--pool=threads', ...files)).toContain('2 passed');
});
