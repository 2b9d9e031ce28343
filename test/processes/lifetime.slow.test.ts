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
