// The long checks of docs/gallery.md: the twins of the races, and PGlite's row. Needs test/subjects, and some minutes.
import assert from 'node:assert/strict';
import { cpSync, mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { check } from '../../index.ts';
import { claimedAndFound } from '../gallery/reports.ts';
import { rowsOf } from '../gallery/tables.ts';

for (const { Race } of rowsOf('gallery.md', 'Race')) {
  const name = /^\[(.*)\]/.exec(Race)![1];
  const twin = new URL(`../../scenarios/gallery/processes/${name}.fixed.mjs`, import.meta.url);
  const { verdict, exhaustive } = await check(twin, { out: false, states: 100_000 });
  assert.deepEqual({ verdict, exhaustive }, { verdict: 'pass', exhaustive: true }, name);
  console.log(`the twin of ${name} passes in every order`);
}

// The scenarios import PGlite by name, so they run from a folder that has it.
const folder = mkdtempSync(`${tmpdir()}/powercut-gallery-`);
try {
  symlinkSync(fileURLToPath(new URL('../subjects/node_modules', import.meta.url)), `${folder}/node_modules`);
  for (const file of ['pglite.mjs', 'pglite.fixed.mjs'])
    cpSync(new URL(`../../scenarios/gallery/${file}`, import.meta.url), `${folder}/${file}`);
  const { claimed, found } = await claimedAndFound('pglite', pathToFileURL(`${folder}/`));
  assert.deepEqual(found, claimed);
  console.log('pglite is as in the table, and its twin passes');
} finally {
  rmSync(folder, { recursive: true });
}
