// Every known command under `powercut run`. None may change the real working folder or home. The tools need the npm registry.
// Run: npm run build && npx tsx test/sweeps/commands.ts [PATTERN]
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { PROGRAMS, SCRIPTS, type KnownCommand } from '../run/known.ts';
import { PACKAGES, TOOLS } from '../run/tools.ts';
import { verdictOn } from '../run/verdict.ts';

const wanted = new RegExp(process.argv[2] ?? '');
const chosen = (group: string, commands: KnownCommand[]) =>
  commands.map((it) => ({ ...it, name: `${group} ${it.name}` })).filter(({ name }) => wanted.test(name));

async function hold(commands: KnownCommand[]) {
  for (const command of commands) {
    const { isExpected, told } = await verdictOn(command);
    console.log(`${isExpected ? 'ok' : 'WRONG'} ${command.name}: ${told}`);
    if (!isExpected) process.exitCode = 1;
  }
}

await hold([...chosen('script', SCRIPTS), ...chosen('program', PROGRAMS)]);

const tools = chosen('tool', TOOLS);
if (tools.length > 0) {
  const prefix = mkdtempSync(`${tmpdir()}/powercut-tools-`);
  try {
    execFileSync('npm', ['install', '--silent', '--ignore-scripts', '--prefix', prefix, ...PACKAGES]);
    process.env.PATH = `${prefix}/node_modules/.bin:${process.env.PATH}`;
    // Or taskbook would start a process that asks the registry for a newer version, in every run.
    process.env.NO_UPDATE_NOTIFIER = '1';
    await hold(tools);
  } finally {
    rmSync(prefix, { recursive: true });
  }
}
