// The long checks of docs/recipes.md, on each profile: two crashes, two processes, and every broken twin.
// Usage: recipes.ts [PROFILE...]
import assert from 'node:assert/strict';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { check, type Options } from '../../index.ts';
import { ALONE, PROFILES, projectIn, SHARED, TWINS } from '../recipes/recipes.ts';

const scratch = mkdtempSync(`${tmpdir()}/powercut-recipes-`);
const project = projectIn(scratch);

async function passes(scenario: string, options: Options): Promise<boolean> {
  const report = await check(`${project}/${scenario}.crash.mjs`, { out: false, ...options });
  const title = `${scenario} ${JSON.stringify(options)}`;
  assert.equal(report.verdict, 'pass', title);
  console.log(`${title}: ${report.states} states, ${report.exhaustive ? 'exhaustive' : 'bounded'}`);
  return report.exhaustive;
}

try {
  const chosen = PROFILES.filter((profile) => process.argv.length === 2 || process.argv.includes(profile));
  assert.ok(chosen.length > 0, `The profiles are ${PROFILES.join(', ')}.`);
  for (const fs of chosen) {
    for (const scenario of ALONE) {
      assert.ok(await passes(scenario, { fs, states: 50_000 }), 'One crash must be searched to the end.');
      await passes(scenario, { fs, depth: 2, states: 10_000 });
    }
    for (const scenario of SHARED) {
      await passes(scenario, { fs, faults: ['none'], states: 150 });
      await passes(scenario, { fs, states: 3000 });
      await passes(scenario, { fs, depth: 2, states: 3000 });
    }
    for (const { slip, scenario, edit, options } of TWINS) {
      const twin = `${projectIn(scratch, edit)}/${scenario}.crash.mjs`;
      const report = await check(twin, { ...options, fs, first: true, states: 5000, out: false });
      assert.equal(report.verdict, 'fail', `${slip}, on ${fs}`);
    }
    console.log(`every twin is caught on ${fs}`);
  }
} finally {
  rmSync(scratch, { recursive: true });
}
