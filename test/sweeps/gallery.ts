// Holds PGlite's row of docs/gallery.md to its scenario. Needs test/subjects, and about two minutes.
import assert from 'node:assert/strict';
import { cpSync, mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { claimedAndFound } from '../gallery/reports.ts';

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
