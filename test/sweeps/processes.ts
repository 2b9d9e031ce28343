// Holds each subject of test/processes/ to its verdict, and the store to its own beside a second process.
import assert from 'node:assert/strict';
import { check } from '../../index.ts';
import { builtIn } from '../../scenarios/built-ins.ts';
import { hold, QUICK, SLOW } from '../processes/verdicts.ts';

for (const row of [...QUICK, ...SLOW]) {
  await hold(row);
  console.log(`${row[0]} under ${row[1]}: ${row[2].join(', ') || 'passes'}`);
}

for (const name of ['writers', 'reader']) {
  const locked = await check(builtIn(`store-shared/${name}`)!, { faults: ['kill', 'power'], budget: 120, out: false });
  const unlocked = await check(builtIn(`store-shared/${name}-unlocked`)!, { first: true, budget: 120, out: false });
  assert.deepEqual([locked.verdict, unlocked.verdict], ['pass', 'fail']);
  console.log(`the store's ${name}: ${JSON.stringify(locked.interleavings)}`);
}
