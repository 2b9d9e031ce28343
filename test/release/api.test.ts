// The public surface. These snapshots may only grow: programs are written against them.
import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import * as powercut from '../../index.ts';
import * as store from '../../storage/index.ts';
import { register, replace } from '../search/subjects.ts';

const inDist = (path: string) => new URL(`../../dist/${path}`, import.meta.url);

test('the exports', () => {
  expect({ powercut: Object.keys(powercut).sort(), store: Object.keys(store).sort() }).toMatchSnapshot();
});

/** The declarations that `entry` reaches by its imports, by name, wherever they stand. */
function declarationsFrom(entry: URL, found = new Map<string, string>(), seen = new Set<string>()) {
  if (seen.has(entry.href)) return found;
  seen.add(entry.href);
  const text = readFileSync(entry, 'utf8').replaceAll(/^ *\/\*\*[^]*?\*\/\n/gm, '');
  for (const [declaration, name] of text.matchAll(/^(?:export )?(?:declare )?\w+ (\w+)[^\n]*(?:\n[ }][^\n]*)*/gm))
    if (!declaration.startsWith('import')) found.set(name!, declaration);
  for (const [, path] of text.matchAll(/from '(\.[^']*)\.[jt]s'/g))
    declarationsFrom(new URL(`${path}.d.ts`, entry), found, seen);
  return found;
}

const PUBLIC_TYPES = {
  functions: 'Given scenario check assert outcomes replay',
  options: 'SYMPTOMS Symptom Fault SearchOptions Progress Options Scenario OutcomeOptions ReplayOptions',
  scenarios: 'Environment Generated Model Promised Behaviour FINDING_KINDS FindingKind',
  reports: 'Fate CallStep EventStep Step DiskEntry Flush Pattern Finding LiveFinding Report ReplayReport Outcome',
};

test.for(Object.entries(PUBLIC_TYPES))('the types of %s', ([, names]) => {
  const declarations = declarationsFrom(inDist('index.d.ts'));
  expect(
    names
      .split(' ')
      .map((name) => declarations.get(name))
      .join('\n'),
  ).toMatchSnapshot();
});

test('the types of storage/index', () => {
  const declarations = readFileSync(inDist('storage/index.d.ts'), 'utf8');
  expect(declarations.replaceAll(/^ *\/\*\*[^]*?\*\/\n|^import .*\n/gm, '')).toMatchSnapshot();
});

test('the commands and their flags', () => {
  const help = (...args: string[]) =>
    spawnSync(process.execPath, [inDist('cli/main.js').pathname, ...args, '--help'], { encoding: 'utf8' }).stdout;
  const commands = Array.from(help().matchAll(/^ {2}([a-z]+) {2}/gm), ([, name]) => name!);
  const flags = commands.map((name) => `${name} ${[...new Set(help(name).match(/--[a-z][a-z-]*/g))].sort().join(' ')}`);
  expect(flags).toMatchSnapshot();
});

test('the JSON report', async () => {
  const subject = register((dir, text) => replace(dir, 'value', text, { data: false }));
  const report = await powercut.check(subject, { out: false, faults: ['power'], states: 20 });
  const fields = new Set<string>();
  const list = (value: unknown, path: string) => {
    if (Array.isArray(value)) for (const item of value) list(item, `${path}[]`);
    else if (value && typeof value === 'object')
      for (const [key, item] of Object.entries(value)) list(item, `${path}.${key}`);
    else fields.add(`${path}: ${value === null ? 'null' : typeof value}`);
  };
  list(JSON.parse(JSON.stringify(report)), '');
  expect([...fields].sort()).toMatchSnapshot();
});
