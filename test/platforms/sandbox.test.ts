// Jest runs a test in a context of its own, whose promises are no instances of ours. The package's gate runs Jest itself.
import { runInNewContext } from 'node:vm';
import { expect, test } from 'vitest';
import { check } from '../../index.ts';

const SCENARIO = `({
  setup: async ({ dir, fs }) => fs.promises.writeFile(dir + '/f', 'old'),
  open: async (environment) => environment,
  operations: ['new'],
  apply: async ({ dir, fs }, text) => fs.promises.writeFile(dir + '/f', text),
  read: async ({ dir, fs }) => fs.promises.readFile(dir + '/f', 'utf8'),
  close: async () => {},
})`;

test('steps whose promises come from another context are awaited', async () => {
  const { findings } = await check(runInNewContext(SCENARIO), { out: false, faults: ['kill'] });
  expect(findings).toMatchObject([{ kind: 'partial', expected: ['"old"', '"new"'], actual: '""' }]);
});
