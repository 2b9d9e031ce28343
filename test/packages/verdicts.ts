// Checks one package under one fault, and words the result as a cell of docs/packages.md.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { fileURLToPath } from 'node:url';
import { check, type Options, type Report } from '../../index.ts';
import { isIntact } from './shapes.mjs';

export const COLUMNS = {
  Kill: ['kill'],
  'Power cut': ['power'],
  'Full disk': ['enospc'],
  'Read error': ['eio:call=open', 'eio:call=read', 'eio:call=readdir'],
  'Two processes': ['none'],
} satisfies Record<string, Options['faults']>;
export type Column = keyof typeof COLUMNS;

const STATES = 600;
/** A state of two processes can take many interleavings to reach. */
const STATES_OF_TWO = 30;

const urlOf = (path: string): URL => new URL(path, import.meta.url);

async function run(name: string, column: Column, promise: Options['promise']): Promise<Report> {
  const subject = urlOf(`subjects/${name.replace(/^@.*\//, '')}.mjs`);
  const alias = { electron: fileURLToPath(urlOf('electron.mjs')) };
  const options: Options = { faults: COLUMNS[column], fs: 'ext4', promise, alias, first: true, out: false };
  if (column !== 'Two processes') return check(subject, { ...options, states: STATES });

  // Each process loads the scenario anew, so it must be a file.
  const folder = mkdtempSync(`${tmpdir()}/powercut-packages-`);
  const source = [
    `import { inTwoProcesses } from '${urlOf('shapes.mjs').href}';`,
    `import alone from '${subject.href}';`,
    'export default inTwoProcesses(alone);',
  ];
  try {
    writeFileSync(`${folder}/two.mjs`, source.join('\n'));
    return await check(`${folder}/two.mjs`, { ...options, states: STATES_OF_TWO });
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** The cell, and the report that it rests on. */
export async function checkPackage(name: string, column: Column): Promise<{ cell: string; report: Report }> {
  const durable = await run(name, column, 'durable');
  if (durable.verdict === 'pass') return { cell: durable.exhaustive ? 'ok' : 'ok?', report: durable };
  const intact = await run(name, column, isIntact);
  if (intact.verdict === 'fail') return { cell: 'corrupts', report: intact };
  return { cell: intact.exhaustive ? 'loses' : 'loses?', report: durable };
}
