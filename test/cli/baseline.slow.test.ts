import { expect, test } from 'vitest';
import { accepting, readBaseline } from '../../formats/baseline.ts';
import { assert, check, scenario } from '../../index.ts';
import { GOOD, jsonLines, LOSING, project, replacing } from './support.ts';

test('only new findings fail', async () => {
  const { run, read, write, dir } = project({ 's.mjs': LOSING, 'twin/s.mjs': LOSING });
  const judge = (...args: string[]) => run('check', 's.mjs', '--baseline', 'b.json', ...args);
  expect(await judge()).toMatchObject({ status: 2, out: '', err: expect.stringContaining('--update-baseline') });
  expect((await judge('--update-baseline')).status).toBe(0);

  write('b.json', `\ufeff${read('b.json').replaceAll('\n', '\r\n')}`);
  expect(await judge('twin/s.mjs')).toMatchObject({
    status: 2,
    out: expect.stringMatching(/^○ s: .*\(accepted\)[^]*✓ s: passed, 1 finding accepted/),
    err: expect.stringContaining('Two scenarios are named "s"'),
  });
  const { findings } = await assert(`${dir}/s.mjs`, { baseline: `${dir}/b.json`, out: false });
  expect((await findings[0]!.volume()).readFileSync('/s.json', 'utf8')).toBe('"light"');

  write('s.mjs', replacing({ flushData: false, flushName: false }));
  const worse = await judge('--json');
  expect(worse.status).toBe(1);
  expect(jsonLines(worse.out)[0].findings.map(({ kind, accepted }) => `${kind} ${accepted}`)).toEqual(
    expect.arrayContaining(['lost true', 'unrecoverable false']),
  );

  write('s.mjs', GOOD);
  expect(await judge()).toMatchObject({
    status: 0,
    out: expect.stringMatching(/Stale +the baseline accepts \w+, which was not found/),
  });
});

test('a second missing flush in one directory is new, and moved lines are not', async () => {
  const saving = (ledgerIsFlushed: boolean, above = '') => `import fs from 'node:fs';${above}
    export default {
      faults: ['power'],
      fs: 'ext4',
      setup: ({ dir }) => ['cache', 'ledger'].forEach((name) => fs.writeFileSync(dir + '/' + name, '0')),
      open: ({ dir }) => dir,
      operations: ['ledger', 'cache'],
      apply(dir, name) {
        fs.writeFileSync(dir + '/new', '1', { flush: true });
        if (name === 'cache') return fs.renameSync(dir + '/new', dir + '/cache');
        fs.renameSync(dir + '/new', dir + '/ledger');
        if (${ledgerIsFlushed}) fs.fsyncSync(fs.openSync(dir));
      },
      read: (dir) => ['cache', 'ledger'].map((name) => fs.readFileSync(dir + '/' + name, 'utf8')),
    };`;
  const { run, write } = project();
  const judge = async (text: string, ...args: string[]) => {
    write('s.mjs', text);
    return (await run('check', 's.mjs', '--baseline', 'b.json', ...args)).status;
  };
  expect(await judge(saving(true), '--update-baseline')).toBe(0);
  expect(await judge(saving(true, '\n\n\n'))).toBe(0);
  expect(await judge(saving(false))).toBe(1);
  expect(await judge(saving(false), '--update-baseline')).toBe(0);
  expect(await judge(saving(true))).toBe(0);
});

test('with a baseline, a failing search does not end early', async () => {
  const { dir } = project({ 'b.json': '{"format":"powercut-baseline","version":1,"accepted":[]}' });
  const unflushed = scenario({
    faults: ['power'],
    first: true,
    open: (environment) => environment,
    operations: ['a', 'b'],
    apply: ({ dir, fs }, name) => fs.mkdirSync(`${dir}/${name}`),
    read: ({ dir, fs }) => fs.readdirSync(dir),
  });
  expect((await check(unflushed, { out: false })).bound).toMatchObject({ reason: 'findings' });
  expect(await check(unflushed, { out: false, baseline: `${dir}/b.json` })).toMatchObject({
    verdict: 'fail',
    exhaustive: true,
  });
});

test('an update keeps other scenarios and notes, and after a narrowed search drops nothing', () => {
  const entries = [
    { scenario: 'other', id: '1', summary: '' },
    { scenario: 's', id: '2', summary: '', why: 'upstream' },
    { scenario: 's', id: '3', summary: '' },
  ];
  const report = {
    scenario: 's',
    findings: [
      { id: '2', flushes: [] },
      { id: '4', summary: 'new', flushes: [] },
    ],
  } as never;
  const added = { scenario: 's', id: '4', summary: 'new' };
  expect(accepting(entries, report, true)).toEqual([entries[0], entries[1], added]);
  expect(accepting(entries, report, false)).toEqual([...entries, added]);
});

test.each([
  ['', /not JSON/],
  ['[]', /"format"/],
  ['{"format":"powercut-baseline","version":2}', /version 2/],
  ['{"format":"powercut-baseline","version":1}', /not a list/],
  ['{"format":"powercut-baseline","version":1,"accepted":[{"id":"a"}]}', /entry 1 lacks/],
])('the baseline %j is refused', (text, message) => {
  expect(() => readBaseline(`${project({ 'b.json': text }).dir}/b.json`)).toThrow(message);
});
