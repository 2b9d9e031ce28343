import { writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { CannotCheck } from '../base/cannot-check.ts';
import { makeFolder } from '../base/make-folder.ts';
import { plain, shellWord } from '../reports/plain.ts';
import { helpOf, onlyOperand, parseFlags } from './flags.ts';
import { SCENARIO_FILE } from './scenario-file.ts';
import { print } from './streams.ts';

const USAGE = {
  name: 'init',
  operands: '[FILE]',
  about: 'Writes a starter scenario, by default to settings.crash.mjs. It never overwrites a file.',
  flags: {},
  ending: 'Exit status: 0 written, 2 not written.',
} as const;

function starter(isCommonJs: boolean): string {
  return `// Run with: powercut check
${isCommonJs ? "const fs = require('node:fs');" : "import fs from 'node:fs';"}

// The code under test: import your own in its place. This one is right. Take out a flush, and check again.
function save(dir, settings) {
  fs.writeFileSync(\`\${dir}/settings.tmp\`, JSON.stringify(settings), { flush: true });
  fs.renameSync(\`\${dir}/settings.tmp\`, \`\${dir}/settings.json\`);
  // Windows flushes a rename through the file, and other systems through its folder.
  const renamed = process.platform === 'win32' ? fs.openSync(\`\${dir}/settings.json\`, 'r+') : fs.openSync(dir, 'r');
  try {
    fs.fsyncSync(renamed);
  } finally {
    fs.closeSync(renamed);
  }
}

${isCommonJs ? 'module.exports =' : 'export default'} {
  // What is on disk before the history starts. All files go under \`dir\`.
  setup: ({ dir }) => save(dir, { theme: 'light' }),
  // Starts the system, at first and after every fault. The functions below get what it returns.
  open: ({ dir }) => ({ dir, settings: JSON.parse(fs.readFileSync(\`\${dir}/settings.json\`, 'utf8')) }),
  operations: [{ theme: 'dark' }, 'save', { theme: 'sepia' }],
  // Returning acknowledges the operation.
  apply(app, operation) {
    if (operation === 'save') save(app.dir, app.settings);
    else app.settings = operation;
  },
  // Which operations must survive a crash, with all before them. Leave this out if every one must.
  durable: (operation) => operation === 'save',
  // The visible state.
  read: (app) => app.settings,
  // A clean shutdown, which must keep every operation. Leave this out if you have none.
  close: (app) => save(app.dir, app.settings),
};
`;
}

export async function initCommand(args: string[]): Promise<number> {
  const { operands, help } = parseFlags(args, USAGE);
  if (help) return print(helpOf(USAGE));
  const given = operands.length > 0 ? onlyOperand(operands, USAGE) : 'settings';
  const file = SCENARIO_FILE.test(given) ? given : `${given}.crash.mjs`;
  try {
    makeFolder(dirname(file));
    writeFileSync(file, starter(/\.c[jt]s$/.test(file)), { flag: 'wx' });
  } catch (error) {
    const { code, syscall, message } = error as NodeJS.ErrnoException;
    throw new CannotCheck(
      code === 'EEXIST' && syscall === 'open'
        ? `${file} exists already, and was left as it is.`
        : `Could not write ${file}: ${message}.`,
      'Name another file: powercut init NAME',
    );
  }
  return print(`Wrote ${plain(file)}. Check it with: powercut check ${shellWord(file)}`);
}
