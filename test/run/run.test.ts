import { expect, test } from 'vitest';
import { SCRIPTS } from './known.ts';
import { scratch } from './support.ts';
import { verdictOn } from './verdict.ts';

test('a script that saves atomically passes', async () => {
  expect(await verdictOn(SCRIPTS.find(({ name }) => name === 'atomic')!)).toMatchObject({ isExpected: true });
});

test('a script has its own arguments, streams and exit status', async (context) => {
  const code = `const fs = require('fs');
      fs.writeSync(1, 'input ' + fs.readFileSync(0).length + '\\n');
      console.error(process.argv[2], require.main === module);
      process.exitCode = 3;`;
  const { err } = await scratch(context, { 'cli.cjs': code }).run('--', 'node', 'cli.cjs', '$x; *');
  context.expect(err).toMatch(/exits with 3.*\n +input 0\n +\$x; \* true\n/);
});
