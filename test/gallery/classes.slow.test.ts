import { expect, test } from 'vitest';
import { FAULT_CLASSES } from '../../faults/fault-classes.ts';
import { check } from '../../index.ts';
import { builtIn } from '../../scenarios/built-ins.ts';
import scenarios from '../../scenarios/classes/classes.ts';
import { rowsOf } from './tables.ts';

const names = rowsOf('gallery.md', 'Built-in').map((row) => row['Built-in'].replace('classes/', ''));
/** The kind and the pattern of each one's finding. */
const FINDINGS = {
  power: ['lost', 'missing flush'],
  kill: ['unrecoverable', 'leftover file'],
  enospc: ['unrecoverable', 'short write ignored'],
  eio: ['unrecoverable', 'fsync retried'],
  'lost-flush': ['partial', 'no checksum'],
  corrupt: ['partial', 'no checksum'],
  depth: ['lost', 'unflushed state trusted'],
  idempotent: ['duplicated', 'applied twice'],
  concurrency: ['lost', 'missing flush'],
  'follow-up': ['lost', 'torn tail kept'],
};
const run = (scenario, options = {}) => check(scenario, { out: false, budget: 100, ...options });
const verdictOf = async (scenario, options) => (await run(scenario, options)).verdict;

test('the table lists every built-in bug', () => {
  expect(names.flatMap((name) => [name, `${name}-fixed`])).toEqual(Object.keys(scenarios));
});

test.for(names)('%s gives one finding, of its pattern', async (name) => {
  const { findings } = await run(builtIn(`classes/${name}`));
  expect(findings.map(({ kind, pattern }) => [kind, pattern])).toEqual([FINDINGS[name]]);
  expect(Object.values(findings[0].profiles)).toContain(true);
});

test.for(names)('the twin of %s passes every class', async (name) => {
  const twin = scenarios[`${name}-fixed`];
  const reports = [await run(twin), await run(twin, { faults: FAULT_CLASSES, depth: 1, fs: 'btrfs' })];
  expect(reports.map(({ findings }) => findings)).toEqual([[], []]);
  expect(reports[0].exhaustive).toBe(name !== 'corrupt');
});

const STRIKING = FAULT_CLASSES.filter((fault) => fault !== 'term' && fault !== 'none');

test.for(STRIKING)('the other classes miss the bug that %s finds', async (name) => {
  const finders = [];
  for (const fault of STRIKING) {
    if ((await verdictOf(scenarios[name], { faults: [fault], first: true })) === 'fail') finders.push(fault);
  }
  // A power cut that loses nothing leaves what a kill does.
  expect(finders).toEqual(name === 'kill' ? ['power', 'kill'] : [name]);
});

test.for([
  ['depth', 'one crash', { depth: 1 }],
  ['depth', 'two power cuts', { faults: ['power'] }],
  ['depth', 'two kills', { faults: ['kill'] }],
  ['idempotent', 'no retries', { idempotent: false }],
  ['concurrency', 'one operation at a time', { concurrency: 1 }],
  [
    'follow-up',
    'no write after recovery',
    { promise: (state, allowed) => allowed.map(String).includes(String(state)) },
  ],
])('the bug of %s is missed with %s', async ([name, , change]) => {
  expect(await run({ ...scenarios[name], ...change })).toMatchObject({ verdict: 'pass', exhaustive: true });
});
