// A few of the known commands, and what is made of a finding. test/sweeps/commands.ts has them all.
import { readFileSync } from 'node:fs';
import { describe, test, type TestContext } from 'vitest';
import { needs } from '../needs.ts';
import { PROGRAMS, SCRIPTS, type KnownCommand } from './known.ts';
import { ScratchFolders } from './support.ts';
import { verdictOn } from './verdict.ts';

const named = (commands: KnownCommand[], ...names: string[]) => commands.filter(({ name }) => names.includes(name));

function scratch(context: TestContext, files?: Record<string, string>, prepare?: string) {
  const folders = new ScratchFolders(files, prepare);
  context.onTestFinished(() => folders.remove());
  return folders;
}

describe.concurrent('powercut run', () => {
  test.for(named(SCRIPTS, 'atomic', 'stale lock', 'error path', 'lost update, with no --read'))(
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

  test('a script has its own arguments, streams and exit status', async (context) => {
    const code = `const fs = require('fs');
      fs.writeSync(1, 'input ' + fs.readFileSync(0).length + '\\n');
      console.error(process.argv[2], require.main === module);
      process.exitCode = 3;`;
    const { err } = await scratch(context, { 'cli.cjs': code }).run('--', 'node', 'cli.cjs', '$x; *');
    context.expect(err).toMatch(/exits with 3.*\n +input 0\n +\$x; \* true\n/);
  });

  test('with no user namespace, a command that names the working folder is refused', async (context) => {
    needs(context, 'strace');
    const folders = scratch(context, { f: 'a' }, 'mkdir ../bin; ln -s /bin/false ../bin/unshare');
    folders.env.PATH = `${folders.root}/bin:${process.env.PATH}`;
    const { err } = await folders.run('--', 'cp', 'f', `${folders.work}/g`);
    context.expect(err).toMatch(/names \S+\/work\. This system allows no user namespace, so the guard is weaker/);
  });
});
