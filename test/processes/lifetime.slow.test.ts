import { expect, test } from 'vitest';
import { check } from '../../index.ts';
import { subject } from './verdicts.ts';

const checked = (name, fault) => check(subject(name), { faults: [fault], depth: 1, budget: 100, out: false });

test('after a restart, a stranger may have the pid of any of the processes', async () => {
  expect((await checked('registered', 'kill')).findings).toMatchObject([{ kind: 'unrecoverable', fault: 'kill' }]);
});

test('a signal reaches one process while the other goes on', async () => {
  expect((await checked('savesOnSignal', 'term')).findings).toMatchObject([{ kind: 'lost', fault: 'term' }]);
  expect(await checked('exitsOnSignal', 'term')).toMatchObject({ verdict: 'pass', exhaustive: true });
});

test('pids and ids that differ between the processes are no finding, though the states are learned from one', async () => {
  const { findings, unexplored } = await checked('signedLog', 'none');
  expect([findings, unexplored.map(({ code }) => code)]).toEqual([[], ['volatile-values']]);
});

test("one process's failed fsync goes unheard by the other, except on Linux", async () => {
  const { findings } = await checked('sharedLog', 'eio');
  const lost = findings.find(({ kind, history }) => kind === 'lost' && history.some(({ process }) => process === 2));
  expect(lost?.profiles).toEqual({ ext4: false, 'ext4-writeback': false, xfs: false, btrfs: false });
});

test('processes that stray from the cache together start the check over', async () => {
  expect(await checked('straying', 'none')).toMatchObject({ verdict: 'pass', exhaustive: true });
});

test('a watch that begins too late is told so', async () => {
  expect((await checked('lookFirst', 'none')).findings[0].fix).toMatch(/begins to watch.*Start watching first/);
});
