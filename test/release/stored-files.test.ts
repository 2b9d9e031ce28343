// Files that a release wrote. Every later version must open them, so they are never made again.
// The store's are in test/store/goldens.
import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { describe, expect, test } from 'vitest';

const here = (path: string) => fileURLToPath(new URL(path, import.meta.url));

describe.for(readdirSync(here('fixtures')))('what release %s stored', (release) => {
  const cwd = here(`fixtures/${release}`);
  const powercut = (...args: string[]) =>
    spawnSync(process.execPath, [here('../../dist/cli/main.js'), ...args], { cwd, encoding: 'utf8' });

  test.for(readdirSync(`${cwd}/replays`))('%s reproduces', (name) => {
    const { finding } = JSON.parse(readFileSync(`${cwd}/replays/${name}`, 'utf8'));
    const report = JSON.parse(powercut('replay', `replays/${name}`, '--json').stdout);
    expect(report).toMatchObject({ replayed: 'reproduced', findings: [{ kind: finding.kind }] });
  });

  test('the baseline still accepts its findings, and nothing else does', () => {
    expect(powercut('check', 'notes.mjs', '--no-out', '--baseline', 'baseline.json').status).toBe(0);
    expect(powercut('check', 'notes.mjs', '--no-out').status).toBe(1);
  });
});
