import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { fileURLToPath, pathToFileURL } from 'node:url';
import type * as powercut from '../../index.ts';
import { meets } from '../cases/check-cases.ts';

const here = (path: string) => fileURLToPath(new URL(path, import.meta.url));

/** The built package: its child starts several times faster than one that loads TypeScript. */
export const built: typeof powercut = await import(pathToFileURL(here('../../dist/index.js')).href);

/** The native scenarios with known verdicts, and what each needs besides strace. */
export const KNOWN = {
  'sqlite-extra': 'test/subjects',
  'sqlite-full': 'test/subjects',
  'git-commit': 'git',
  'sqlite-wal': 'test/subjects',
  'sqlite-wal-full': 'test/subjects',
  'git-fsync-all': 'git',
  'redis-aof': 'redis-server',
  leveldb: 'cc',
  lmdb: 'cc',
  'lmdb-writemap': 'cc',
  'lmdb-nosync': 'cc',
  gdbm: 'cc',
  postgresql: 'psql',
};

export type Row = powercut.Options & { verdict: string; only?: string[]; some?: string[] };

/** Copies them to a new folder, from which better-sqlite3 can be found. */
export function stageKnown() {
  const folder = fs.mkdtempSync(`${tmpdir()}/known-`);
  for (const from of ['../cases', '../../scenarios/gallery/native']) fs.cpSync(here(from), folder, { recursive: true });
  fs.symlinkSync(here('../subjects/node_modules'), `${folder}/node_modules`);
  return folder;
}

/** Checks one row of `expected`. Gives the report, and whether it is what the row says. */
export async function checkRow(file: string, { verdict, only, some = [], ...options }: Row) {
  const report = await built.check(pathToFileURL(file), { out: false, ...options });
  const kinds: string[] = [...new Set(report.findings.map(({ kind }) => kind))].sort();
  return { report, kinds, isExpected: meets(report, { verdict, only, some }) };
}
