import { expect, test } from 'vitest';
import { check } from '../../index.ts';
import backup from '../../scenarios/store/backup.ts';
import { storeBugs } from '../../scenarios/store/bugs.ts';
import folding from '../../scenarios/store/folding.ts';
import { storeWithOperations } from '../../scenarios/store/generated.ts';
import store, { friends, people } from '../../scenarios/store/scenario.ts';
import { openStore } from '../../storage/index.ts';

test('the store passes its scenario, exhaustively', async () => {
  expect(await check(store, { out: false, budget: 100 })).toMatchObject({
    verdict: 'pass',
    exhaustive: true,
    warnings: [],
  });
});

test('it needs no injected filesystem to run on the simulated disk', async () => {
  const plain = { ...store, operations: [people], open: ({ dir }) => openStore(dir) };
  expect(await check(plain, { out: false, budget: 100 })).toMatchObject({
    verdict: 'pass',
    exhaustive: true,
    warnings: [],
  });
});

// test/sweeps/store.ts runs the last two at full size.
test.each([
  ['enospc', 'ext4'],
  ['eio', 'posix'],
  ['lost-flush', 'btrfs'],
  ['corrupt', 'xfs'],
] as const)('it passes a share of %s on %s at depth 2', async (fault, fs) => {
  const report = await check(
    { ...store, operations: [people, 'compact', friends] },
    { out: false, faults: [fault, 'power', 'kill'], fs, depth: 2, search: 'random', states: 30 },
  );
  expect(report.findings).toEqual([]);
  expect(report.injected[fault]).toBeGreaterThan(0);
});

test.each([folding, backup])('$name passes a share of every fault class', async (scenario) => {
  const { findings, injected } = await check(scenario, { out: false, search: 'random', depth: 2, states: 60 });
  expect([findings, Object.keys(injected).filter((fault) => injected[fault] > 0).length]).toEqual([[], 6]);
});

test('it passes long generated histories', async () => {
  const report = await check(storeWithOperations(50), { out: false, search: 'random', depth: 5, runs: 3, states: 6 });
  expect([report.findings, report.states]).toEqual([[], 6]);
});

const kinds = {
  'no-parent-flush': 'lost',
  'retry-on-sight': 'lost',
  'participant-dropped': 'partial',
  'receipts-lost': 'partial',
  'digest-unchecked': 'partial',
};

test.each(Object.keys(storeBugs))('the planted bug %s is caught', async (name) => {
  const { findings } = await check(storeBugs[name], { out: false, first: true });
  expect(findings.map(({ kind }) => kind)).toEqual([kinds[name] ?? 'unrecoverable']);
  // The check with the suggested flush inserted passes, where a dropped flush is the one mistake.
  if (/^no-.*flush/.test(name)) expect(findings[0]!.fix).toMatch(/^fsync .* With it, all \d+ recoveries pass\.$/);
});
