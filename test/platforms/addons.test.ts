import { createRequire, isBuiltin } from 'node:module';
import { expect, test } from 'vitest';
import { check } from '../../index.ts';
import { needs } from '../needs.ts';
import { project } from '../runtime/harness.ts';

/** `use` gets the module and `dir`. Beside that the subject is correct, and would pass. */
const using = (specifier, use) =>
  project({
    'main.cjs': `const fs = require('node:fs');
      const native = require(${JSON.stringify(specifier)});
      module.exports = { faults: ['kill'], operations: ['a'],
        open: ({ dir }) => ((${use})(native, dir), dir),
        apply: (dir, name) => fs.mkdirSync(dir + '/' + name),
        read: (dir) => fs.readdirSync(dir) }`,
  });

test('an addon that fails on `dir` is named, though the subject swallows its error', async (context) => {
  needs(context, 'test/subjects');
  const sqlite = createRequire(new URL('../subjects/', import.meta.url)).resolve('better-sqlite3');
  const swallowing = using(sqlite, `(Database, dir) => { try { new Database(dir + '/db') } catch {} }`);
  await expect(check(swallowing, { out: false })).rejects.toThrow(/the addon better-sqlite3.*native: true/s);
  const inMemory = using(sqlite, `(Database) => new Database(':memory:').exec('create table t (a)').close()`);
  expect(await check(inMemory, { out: false })).toMatchObject({ verdict: 'pass', exhaustive: true });
});

test('node:sqlite is named, on a Node that has it and on one that does not', async () => {
  const opening = using('node:sqlite', `({ DatabaseSync }, dir) => { try { new DatabaseSync(dir + '/db') } catch {} }`);
  const cause = isBuiltin('node:sqlite')
    ? /gave .*db to node:sqlite.*native: true/s
    : /has no node:sqlite.*native: true/;
  await expect(check(opening, { out: false })).rejects.toThrow(cause);
});
