import { expect, test } from 'vitest';
import { needs } from '../needs.ts';
import { puppet, recoverOn } from './puppet.ts';

const run = puppet();

test('a recovery that never ends has hung', async (context) => {
  needs(context, 'strace');
  expect(
    (await recoverOn(run, 'for (;;) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0)')).result,
  ).toEqual({
    status: 'hung',
  });
  expect(run.caveats()).toContain('native-timeout');
  expect((await recoverOn(run, 'return 1')).result).toEqual({ status: 'returned', value: 1 });
});
