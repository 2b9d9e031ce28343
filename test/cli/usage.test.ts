import { existsSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { CHECK_FLAGS, optionsOf } from '../../cli/check-flags.ts';
import { errorText } from '../../cli/errors.ts';
import { parseFlags } from '../../cli/flags.ts';
import { SCENARIO_OPTIONS, settingsOf } from '../../api/options.ts';
import { GOOD, jsonLines, MAIN, project } from './support.ts';

const options = (...args: string[]) =>
  optionsOf(parseFlags(args, { name: 'check', operands: '', about: '', flags: CHECK_FLAGS }).values);

test('--version, and --help for each command, which loads no engine', async () => {
  const { run, launch } = project({
    'hooks.mjs': `export const load = (url, context, next) => {
      if (/\\/(histories|storage|node_modules|simulator)\\//.test(url.replace(/^.*?\\/dist\\//, '/'))) throw new Error('loaded ' + url);
      return next(url, context);
    };`,
    'watch.mjs': `import { register } from 'node:module'; register('./hooks.mjs', import.meta.url);`,
  });
  const { version } = JSON.parse(readFileSync(new URL('../../package.json', import.meta.url), 'utf8'));
  expect(await run('--version')).toEqual({ status: 0, out: `${version}\n`, err: '' });
  for (const command of ['COMMAND', 'check', 'replay', 'outcomes', 'init']) {
    const args = command === 'COMMAND' ? ['--help'] : [command, '--help'];
    const { status, out } = await launch(process.execPath, ['--import', './watch.mjs', MAIN, ...args]).ended;
    expect([status, out]).toEqual([0, expect.stringContaining(`Usage: powercut ${command}`)]);
  }
});

test('every option is a flag, and every flag is in the manual', () => {
  const manual = readFileSync(new URL('../../docs/command-line.md', import.meta.url), 'utf8');
  for (const option of SCENARIO_OPTIONS)
    expect(CHECK_FLAGS).toHaveProperty([option.replace(/[A-Z]/, '-$&').toLowerCase()]);
  for (const flag of Object.keys(CHECK_FLAGS)) expect(manual).toContain(`\`--${flag}`);
});

test('flags become options', () => {
  const { dir } = project({ 'p.json': '\ufeff{\r\n"name": "mine", "guarantees": ["ordered-names"]}\r\n' });
  expect(
    options(
      '--faults',
      'power, eio:call=fsync:path=*.{a,b}:nth=2',
      '--faults=kill',
      '--seed',
      '-5',
      '--budget=0.5',
      '--spare-flushes',
      '--no-out',
      '--fs',
      `${dir}/p.json`,
    ),
  ).toEqual({
    faults: ['power', 'eio:call=fsync:path=*.{a,b}:nth=2', 'kill'],
    seed: -5,
    budget: 0.5,
    spareFlushes: true,
    out: false,
    fs: { name: 'mine', guarantees: ['ordered-names'] },
  });
});

test.each([
  ['--faults fire', /Invalid fault: 'fire'.*\n.*power, kill, enospc, eio/],
  ['--faults power,', /Invalid fault: ''/],
  ['--fs zfs', /posix, ext4, ext4-writeback, xfs, btrfs/],
  ['--fs none.json', /no profile file at none.json/],
  ['--depth two', /Invalid depth: 'two'/],
  ['--depth 1.5', /whole number/],
  ['--depth', /--depth needs a value/],
  ['--out --json', /--out needs a value/],
  ['--json=no', /takes no value/],
  ['--promise maybe', /durable, atomic/],
  ['--symptom odd', /empty, zeros, truncated, missing/],
  ['--shard 3/2', /such as 2\/4/],
  ['--first --baseline b.json', /only without a baseline/],
  ['--constructor', /Unknown flag/],
])('%s is refused', (line, message) => {
  expect(() => settingsOf({}, options(...line.split(' ')))).toThrow(message);
});

test.each([
  ['', /Name a command/],
  ['chekc', /Unknown command "chekc".\nValid: run, .*check, .*replay, outcomes/],
  ['check good.mjs --fualts kill', /Unknown flag --fualts.*\nValid: --faults, --fs/],
  ['check good.mjs --fs zfs --json', /Valid: posix/],
  ['check', /no \*.crash.*\n.*powercut init/],
  ['replay', /takes one FILE/],
  ['replay good.mjs', /named like a scenario.*\nRun `powercut check`/],
  ['good.mjs', /Unknown command.*\n.*put `check` before it/],
  ['exec --step true --read true --out good.mjs/x', /ENOTDIR.*\nCheck the path/],
])('`powercut %s` exits 2 with cause and remedy', async (line, message) => {
  const { status, out, err } = await project({ 'good.mjs': GOOD }).run(...line.split(' ').filter(Boolean));
  expect({ status, out, err }).toEqual({ status: 2, out: '', err: expect.stringMatching(message) });
  expect(err).not.toMatch(/^\s+at /m);
});

test("an error of powercut's own is told as one, with its stack", () => {
  expect(errorText(new TypeError('oops'))).toMatch(/^Internal error.*\nTypeError: oops\n\s+at /);
});

test('init writes a starter that passes, fails without a flush, and is never overwritten', async () => {
  const { run, read, write, dir } = project();
  expect((await run('init')).status).toBe(0);
  expect((await run('init', 'old.crash.cjs')).status).toBe(0);
  const edited = read('settings.crash.mjs').replace('fs.fsyncSync(renamed);', '');
  write('weak.crash.mjs', edited);
  expect(await run('init', 'weak')).toMatchObject({ status: 2, err: expect.stringContaining('exists already') });
  expect(read('weak.crash.mjs')).toBe(edited);
  const { out } = await run('check', '--json', '--no-out', '--faults', 'power,kill');
  expect(jsonLines(out).map(({ scenario, verdict }) => `${scenario} ${verdict}`)).toEqual([
    'old pass',
    'settings pass',
    'weak fail',
  ]);
  expect(existsSync(`${dir}/.powercut`)).toBe(false);
});
