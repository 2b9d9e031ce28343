import { rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { check as checkBuilt } from '../../dist/index.js';
import { CannotCheck } from '../../dist/base/cannot-check.js';
import type { Options } from '../../index.ts';
import { needs } from '../needs.ts';
import { filesIn, powercut, scratch, subject } from './command.ts';

const check = checkBuilt as typeof import('../../index.ts').check;

test.for<[string, number, Options]>([
  ['careless', 3, { faults: ['power', 'kill', 'enospc', 'eio', 'lost-flush'] }],
  ['careless', 2, { faults: ['power'], depth: 2 }],
  ['generated', 2, { faults: ['power'], runs: 16 }],
  ['needle', 2, {}],
])('%s gives the same findings and files with %i workers, %j', async ([name, workers, options]) => {
  const out = scratch();
  const run = async (count: number) => {
    const report = await check(subject(name), { ...options, budget: 100, out, workers: count });
    const files = filesIn(out);
    rmSync(out, { recursive: true });
    return { report: { ...report, recoveries: 0 }, files };
  };
  const alone = await run(1);
  expect(alone.report).toMatchObject({ verdict: 'fail', exhaustive: true });
  expect(await run(workers)).toEqual(alone);
});

test('progress adds up, and a signal stops every worker', async () => {
  const controller = new AbortController();
  let most = 0;
  const onProgress = ({ states }: { states: number }) => {
    expect(states).toBeGreaterThanOrEqual(most);
    if ((most = states) > 200) controller.abort();
  };
  const report = await check(subject('endless'), { workers: 2, budget: 1000, signal: controller.signal, onProgress });
  expect(report).toMatchObject({ verdict: 'pass', bound: { reason: 'interrupt' } });
  expect(report.states).toBeGreaterThanOrEqual(most);
});

test('the first finding stops every worker', async () => {
  const report = await check(subject('endlessAndWrong'), { workers: 2, budget: 1000, first: true, out: false });
  expect(report).toMatchObject({ verdict: 'fail', bound: { reason: 'findings' } });
});

test('what a worker cannot check is told as it would be here', async () => {
  const error = await check(subject('throwsInWorker'), { workers: 2 }).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(CannotCheck);
  expect(error).toMatchObject({
    message: expect.stringContaining('open threw Error: not here'),
    cause: { message: 'not here' },
  });
  await expect(check(subject('differsInWorker'), { workers: 2, faults: ['kill'] })).rejects.toThrow(
    'two workers had different',
  );
});

test('what cannot be handed to a worker is refused', async () => {
  const object = { open: () => 0, operations: [], apply: () => {}, read: () => 0 };
  await expect(check(object, { workers: 2 })).rejects.toThrow('cannot be handed a scenario object');
  await expect(check(subject('sound'), { workers: 2, promise: () => true })).rejects.toThrow(
    'Put that `promise` in the scenario',
  );
  await expect(check(subject('sound'), { workers: 0 })).rejects.toThrow('Invalid workers');
});

test('what a subject prints in a worker goes to standard error', async () => {
  const args = ['check', subject('chatty').href, '--faults', 'kill', '--workers', '2', '--json'];
  const { status, reports, stderr } = await powercut(scratch(), args);
  expect({ status, reports }).toMatchObject({ status: 0, reports: [{ verdict: 'pass' }] });
  expect(stderr).toContain('hello from a worker');
});

test('a native scenario has a folder in each worker, and states that name it still compare', async (context) => {
  needs(context, 'strace');
  const [alone, shared] = [
    await check(subject('native'), { out: false, budget: 100 }),
    await check(subject('native'), { out: false, budget: 100, workers: 2 }),
  ];
  expect(shared.findings.map(({ kind }) => kind)).toEqual(['lost']);
  expect(shared).toMatchObject({ exhaustive: true, states: alone.states, findings: [{ id: alone.findings[0]!.id }] });
});
