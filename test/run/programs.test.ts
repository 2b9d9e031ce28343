import { chmodSync } from 'node:fs';
import { describe, test } from 'vitest';
import { MAIN } from '../cli/support.ts';
import { needs } from '../needs.ts';
import { folderWith, kindsOf } from './support.ts';

const FIRST = ['--faults', 'power,kill', '--first'];

describe.concurrent('a program under strace', () => {
  test('gzip harms a file that it names by its real path', async (context) => {
    needs(context, 'strace', 'unshare', 'gzip');
    const { run, work } = folderWith({ 'notes.txt': 'dear diary' });
    const [finding] = (await run(...FIRST, '--', 'gzip', `${work}/notes.txt`)).report.findings;
    context.expect(finding.actual).toMatch(/^notes\.txt is gone, and notes\.txt\.gz /);
  });

  test('SQLite repairs itself, at home', async (context) => {
    needs(context, 'strace', 'sqlite3');
    const setup = ['--setup', 'sqlite3 ~/db "create table t(x)"'];
    const { report } = await folderWith({}).run(
      '--faults',
      'kill',
      ...setup,
      '--',
      'sh',
      '-c',
      'sqlite3 ~/db "insert into t values(1)"',
    );
    context.expect(report).toMatchObject({ verdict: 'pass', exhaustive: true });
  });

  test('a script that starts a child goes on under strace', async (context) => {
    needs(context, 'strace');
    const { run } = folderWith({ f: 'a', 'cli.cjs': `require('child_process').execSync('x=$(cat f); echo $x b > f')` });
    const { report } = await run('--faults', 'kill', '--first', '--', 'node', 'cli.cjs');
    context
      .expect([kindsOf(report), report.warnings.join()])
      .toEqual([['partial'], context.expect.stringContaining('ran under strace')]);
  });

  test.for([
    ['writes elsewhere', '', ['sh', '-c', 'echo > f; echo > ../elsewhere'], /writes to \S+\/elsewhere/],
    ['is missing', '', ['no-such-program'], /exits with 127.*\n.*no-such-program/],
    ['saves only what varies', 'echo > f', ['sh', '-c', 'date +%s > t; mv t f'], /differ in f.*\n.*--read/],
    ['has too large a folder', 'truncate -s 201M big', ['true'], /200 MB.*\n.*smaller folder/],
  ] as const)('one that %s gets no verdict', async ([, prepare, command, message], context) => {
    needs(context, 'strace');
    const { launch } = folderWith({}, prepare);
    const line = ['-c', 'cd work && TMPDIR=$PWD/../temporary exec "$@"', 'sh', process.execPath, MAIN];
    const { status, err } = await launch('sh', [...line, 'run', '--faults', 'kill', '--', ...command]).ended;
    context.expect([status, err]).toEqual([2, context.expect.stringMatching(message)]);
  });

  test('with no user namespace the guard is weaker, and says so', async (context) => {
    needs(context, 'strace');
    const { powercut, write, dir, work } = folderWith({ f: 'a' });
    write('bin/unshare', '#!/bin/sh\nexit 1\n');
    chmodSync(`${dir}/bin/unshare`, 0o755);
    const copy = (file: string) =>
      powercut(['run', '--json', '--faults', 'kill', '--', 'cp', file, 'g'], {
        PATH: `${dir}/bin:${process.env.PATH}`,
      });
    context
      .expect((await copy('f')).report)
      .toMatchObject({ verdict: 'pass', warnings: [context.expect.stringContaining('guard is weaker')] });
    context.expect((await copy(`${work}/f`)).err).toMatch(/names \S+\/work\. This system allows no user namespace/);
  });
});
