// Holds the table of docs/packages.md to the pinned packages, or with --write makes it anew.
// Usage: packages.ts [--write] [PACKAGE...], after `npm ci --prefix test/packages --ignore-scripts`.
// It saves each report in .powercut/packages/. Read those, and the package's code, before you list a new failure.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { parseArgs } from 'node:util';
import { reportText } from '../../reports/text.ts';
import { rowsOf } from '../gallery/tables.ts';
import { PACKAGES, PROMISES } from '../packages/promises.ts';
import { checkPackage, COLUMNS, type Column } from '../packages/verdicts.ts';

const PAGE = new URL('../../docs/packages.md', import.meta.url);
const REPORTS = new URL('../../.powercut/packages/', import.meta.url);
const columns = Object.keys(COLUMNS) as Column[];

async function checkedRow(name: string): Promise<string[]> {
  const { says, covers } = PROMISES[name]!;
  const row = [`${name}@${PACKAGES[name]}`, says];
  for (const column of columns) {
    const { cell, report } = await checkPackage(name, column);
    fs.writeFileSync(new URL(`${name.replace('/', '-')} ${column}.txt`, REPORTS), reportText(report));
    row.push(cell === 'corrupts' && covers.includes(column) ? `**${cell}**` : cell);
  }
  console.log(row.join(', '));
  return row;
}

const { values, positionals } = parseArgs({ options: { write: { type: 'boolean' } }, allowPositionals: true });
for (const name of positionals) assert.ok(name in PACKAGES, `${name} is not in test/packages/package.json.`);
fs.mkdirSync(REPORTS, { recursive: true });

const listed = rowsOf('packages.md', 'Package').map((row) => Object.values<string>(row));
const rows: string[][] = [];
for (const name of Object.keys(PACKAGES)) {
  const isChosen = positionals.length === 0 || positionals.includes(name);
  const kept = isChosen ? undefined : listed.find(([first]) => first!.startsWith(`${name}@`));
  rows.push(kept ?? (await checkedRow(name)));
}

if (values.write) {
  const headings = ['Package', 'Promise', ...columns];
  const table = [headings, headings.map(() => '---'), ...rows].map((row) => `| ${row.join(' | ')} |\n`).join('');
  fs.writeFileSync(PAGE, fs.readFileSync(PAGE, 'utf8').replace(/(?:^\|.*\n)+/m, table));
} else {
  assert.deepEqual(rows, listed);
}
