import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { filesIn, powercut, scratch, spinner } from './command.ts';

const QUICK = ['--timeout', '0.2', '--json'];

test('a spin after a fault is a finding, and the check goes on', async () => {
  const folder = scratch();
  const { status, reports } = await powercut(folder, [
    'check',
    ...['loop', 'microtasks', 'staleLock', 'followUp', 'sound'].map(spinner),
    ...QUICK,
  ]);
  expect(status).toBe(1);
  expect(reports.map(({ findings }) => findings)).toMatchObject([
    [{ kind: 'unrecoverable', actual: 'open spins for ever' }],
    [{ kind: 'unrecoverable', actual: 'open spins for ever' }],
    [{ kind: 'unrecoverable', actual: 'open spins for ever' }],
    [{ kind: 'unrecoverable', actual: 'apply spins for ever' }],
    [],
  ]);
  expect(reports[0].warnings).toEqual([expect.stringMatching(/spin, at .*spinners\.mjs:5\./)]);

  const replayed = await powercut(folder, ['replay', reports[0].findings[0].replay, ...QUICK]);
  expect(replayed).toMatchObject({ status: 1, reports: [{ replayed: 'reproduced' }] });

  await powercut(folder, ['check', spinner('loop'), '--workers', '2', '--out', 'shared', ...QUICK]);
  const file = 'loop-unrecoverable.json';
  expect(filesIn(join(folder, 'shared'))[file]).toBe(filesIn(join(folder, '.powercut'))[file]);
});

test('a spin with no fault is no verdict, and the other scenarios still run', async () => {
  const folder = scratch();
  writeFileSync(join(folder, 'top.mjs'), '\nfor (;;);');
  const targets = [spinner('noFault'), spinner('model'), 'top.mjs', spinner('sound')];
  const { status, reports, stderr } = await powercut(folder, ['check', ...targets, ...QUICK]);
  expect({ status, reports }).toMatchObject({ status: 2, reports: [{ verdict: 'pass' }] });
  expect(stderr).toMatch(/With no fault, apply spins for ever.*\n.*raise `timeout`/);
  expect(stderr).toMatch(/spins at .*spinners\.mjs:5, outside its steps/);
  expect(stderr).toMatch(/spins at top\.mjs:2, outside its steps/);
});

test('a slow recovery is a spin only past the limit, and never under a debugger', async () => {
  const [folder, args] = [scratch(), ['check', spinner('slowLeftover'), '--first']];
  const statuses = [
    (await powercut(folder, [...args, ...QUICK])).status,
    (await powercut(folder, args)).status,
    (await powercut(folder, [...args, ...QUICK], ['--inspect=127.0.0.1:0'])).status,
  ];
  expect(statuses).toEqual([1, 0, 0]);
});
