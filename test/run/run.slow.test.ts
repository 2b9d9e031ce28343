// A few of the known commands, and what is made of a finding. test/sweeps/commands.ts has them all.
import { readFileSync } from 'node:fs';
import { describe, test } from 'vitest';
import { needs } from '../needs.ts';
import { PROGRAMS, SCRIPTS, type KnownCommand } from './known.ts';
import { scratch } from './support.ts';
import { verdictOn } from './verdict.ts';

const named = (commands: KnownCommand[], ...names: string[]) => commands.filter(({ name }) => names.includes(name));

describe.concurrent('powercut run', () => {
  test.for(named(SCRIPTS, 'stale lock', 'error path', 'lost update, with no --read'))(
    'a script: $name',
    async (command, { expect }) => {
      expect(await verdictOn(command)).toMatchObject({ isExpected: true });
    },
  );

  test.for(named(PROGRAMS, 'sort', '--check'))('a program: $name', async (command, context) => {
    needs(context, 'strace');
    context.expect(await verdictOn(command)).toMatchObject({ isExpected: true });
  });

  test('a finding names its file and line, also in SARIF, and replays', async (context) => {
    const folders = scratch(context, {
      f: 'a',
      'cli.cjs': `\nfs = require('fs'); fs.writeFileSync('f', fs.readFileSync('f') + 'b');`,
    });
    const { report } = await folders.run('--faults', 'kill', '--sarif', '../out.sarif', '--', 'node', 'cli.cjs');
    const [{ actual, replay }] = report.findings;
    context.expect(actual).toMatch(/^f is empty/);
    const [{ results }] = JSON.parse(readFileSync(`${folders.root}/out.sarif`, 'utf8')).runs;
    context
      .expect(results[0].locations[0].physicalLocation)
      .toMatchObject({ artifactLocation: { uri: 'cli.cjs' }, region: { startLine: 2 } });
    context.expect((await folders.powercut('replay', replay, '--json')).report.replayed).toBe('reproduced');
  });

  test('the working folder is reached by the link that $PWD holds', async (context) => {
    needs(context, 'strace');
    const code = `fs = require('fs'); fs.writeFileSync(process.argv[2], fs.readFileSync(process.argv[2]) + 'b');`;
    const folders = scratch(context, { f: 'a\nb\n', 'cli.cjs': code }, 'ln -s work ../link');
    folders.env.PWD = `${folders.root}/link`;
    const file = `${folders.env.PWD}/f`;
    for (const command of [
      ['node', 'cli.cjs', file],
      ['sort', '-ro', file, file],
    ]) {
      const { report, err } = await folders.run('--faults', 'kill', '--first', '--', ...command);
      context.expect(report?.findings[0].actual, err).toMatch(/^f is empty/);
    }
  });

  test('with no user namespace, a command that names the working folder is refused', async (context) => {
    needs(context, 'strace');
    const folders = scratch(context, { f: 'a' }, 'mkdir ../bin; ln -s /bin/false ../bin/unshare');
    folders.env.PATH = `${folders.root}/bin:${process.env.PATH}`;
    const { err } = await folders.run('--', 'cp', 'f', `${folders.work}/g`);
    context.expect(err).toMatch(/names \S+\/work\. This system allows no user namespace, so the guard is weaker/);
  });
});
