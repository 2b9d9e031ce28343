// The short checks of docs/recipes.md. test/sweeps/recipes.ts has the long ones, and every twin on every profile.
import { execFile } from 'node:child_process';
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { promisify } from 'node:util';
import { afterAll, expect, test } from 'vitest';
import { check, type Options } from '../../index.ts';
import { ALONE, PROFILES, projectIn, SHARED, TWINS } from './recipes.ts';

const scratch = fs.mkdtempSync(`${tmpdir()}/powercut-recipes-`);
afterAll(() => fs.rmSync(scratch, { recursive: true }));
const project = projectIn(scratch);

const run = (scenario: string, options: Options, folder: string = project) =>
  check(`${folder}/${scenario}.crash.mjs`, { out: false, ...options });
const onEachProfile = (scenarios: string[]) => scenarios.flatMap((name) => PROFILES.map((fs) => [name, fs] as const));

test.for(onEachProfile(ALONE))('%s passes every default fault on %s', async ([scenario, fs]) => {
  const isLong = scenario === 'together';
  const report = await run(scenario, { fs, states: isLong ? 300 : 5000 });
  expect(report).toMatchObject({ verdict: 'pass', exhaustive: !isLong, warnings: [], unexplored: [] });
  expect(Object.keys(report.injected)).toEqual(expect.arrayContaining(['power', 'kill', 'enospc', 'eio']));
});

test.for(SHARED)('%s passes in two processes', async (scenario) => {
  const report = await run(scenario, { faults: ['none'], states: 30 });
  expect(report.verdict).toBe('pass');
  expect(report.interleavings?.switches).toBeGreaterThanOrEqual(1);
});

test('the log survives a failed fsync of a record that fills a page', async () => {
  expect(await run('long-record', {})).toMatchObject({ verdict: 'pass', exhaustive: true });
});

test.for(TWINS)('it is caught if $slip', async ({ scenario, edit, options }) => {
  const report = await run(scenario, { ...options, first: true, states: 5000 }, projectIn(scratch, edit));
  expect(report.verdict).toBe('fail');
});

test('real processes on the real disk lose no update, leave no draft, and keep the mode', async () => {
  const cwd = projectIn(scratch);
  fs.writeFileSync(`${cwd}/count`, '0', { mode: 0o600 });
  const { mode } = fs.statSync(`${cwd}/count`);
  const script = "for (let round = 0; round < 25; round++) await import('./count.mjs?' + round);";
  const count = () => promisify(execFile)(process.execPath, ['--input-type=module', '-e', script], { cwd });
  await Promise.all([count(), count(), count()]);
  expect(fs.readFileSync(`${cwd}/count`, 'utf8')).toBe('75');
  expect(fs.readdirSync(cwd).filter((name) => name.includes('draft'))).toEqual([]);
  expect(fs.statSync(`${cwd}/count`).mode).toBe(mode);
});
