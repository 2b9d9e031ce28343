import { rmSync, writeFileSync } from 'node:fs';
import { afterAll, beforeEach, expect, test } from 'vitest';
import { needs } from '../needs.ts';
import { built, checkRow, KNOWN, stageKnown, type Row } from './known.ts';

const folder = stageKnown();
afterAll(() => rmSync(folder, { recursive: true }));
beforeEach((context) => needs(context, 'strace'));

// One short row of each program. test/sweeps/native.ts runs them all in full.
test.for<[keyof typeof KNOWN, Row]>([
  ['sqlite-extra', { faults: ['power', 'kill'], states: 80, verdict: 'pass' }],
  ['sqlite-full', { faults: ['power'], first: true, verdict: 'fail', only: ['lost'] }],
  ['sqlite-wal', { faults: ['kill'], verdict: 'pass' }],
  ['git-commit', { faults: ['kill'], first: true, verdict: 'fail', only: ['unrecoverable'] }],
  ['redis-aof', { faults: ['kill'], verdict: 'pass' }],
])('%s %j', async ([name, row], context) => {
  needs(context, KNOWN[name]);
  expect(await checkRow(`${folder}/${name}.mjs`, row)).toMatchObject({ isExpected: true });
});

test('an error that a TypeScript scenario swallows is found, in a run whose names and bytes vary', async () => {
  const file = `${folder}/swallows.ts`;
  writeFileSync(
    file,
    `export default {
      native: true,
      setup: ({ dir, fs }) => fs.writeFileSync(dir + '/f', 'old'),
      open: (environment: object) => environment,
      operations: ['new'],
      apply({ dir, fs }, text: string) {
        const name = dir + '/' + Math.random();
        fs.writeFileSync(name, text + ' ' + name);
        try { fs.renameSync(name, dir + '/f'); } catch {}
      },
      read: ({ dir, fs }) => fs.readFileSync(dir + '/f', 'utf8').slice(0, 3),
    }`,
  );
  const { findings } = await built.check(file, { faults: [{ fault: 'eio', call: 'rename' }], out: false });
  expect(findings).toMatchObject([{ kind: 'lost', fault: 'eio' }]);
  const calls = findings[0]!.history.filter((line) => line.type === 'call');
  expect(calls[1]).toMatchObject({ call: 'write', path: calls[0]!.path });
});

test('a native scenario must be a module', async () => {
  const scenario = { native: true, open() {}, operations: [1], apply() {}, read() {} };
  await expect(built.check(scenario)).rejects.toThrow("pass that module's URL");
});
