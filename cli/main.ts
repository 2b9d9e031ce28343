#!/usr/bin/env node
// All else is imported on demand, so that --help costs little more than starting Node.
import module from 'node:module';
import { CannotCheck } from '../base/cannot-check.ts';
import { runToExit } from './exit.ts';
import { SCENARIO_FILE } from './scenario-file.ts';
import { print } from './streams.ts';

type Command = (args: string[]) => Promise<number>;

const COMMANDS: Readonly<Record<string, readonly [summary: string, load: () => Promise<Command>]>> = {
  run: ['Check a command as it is, with no scenario', async () => (await import('./run.ts')).runCommand],
  init: ['Write a starter scenario', async () => (await import('./init.ts')).initCommand],
  check: [
    'Check scenarios: your own code, called from a short file',
    async () => (await import('./check.ts')).checkCommand,
  ],
  exec: ['Check a program in any language, as shell commands', async () => (await import('./exec.ts')).execCommand],
  replay: [
    "Run a finding's history again, or export its disk",
    async () => (await import('./replay.ts')).replayCommand,
  ],
  outcomes: [
    'List each distinct thing that `read` can return',
    async () => (await import('./outcomes.ts')).outcomesCommand,
  ],
  confirm: ['Bring about a finding on a real filesystem', async () => (await import('./confirm.ts')).confirmCommand],
  merge: ['Join the reports of shards', async () => (await import('./merge.ts')).mergeCommand],
  preflight: [
    'Say whether data in a folder would be durable',
    async () => (await import('./preflight.ts')).preflightCommand,
  ],
  store: ['Read, change and verify a graph store', async () => (await import('./store/command.ts')).storeCommand],
};

const HELP = `Usage: powercut COMMAND [flags]

Runs real storage code through the states that a power cut, a kill, a full disk or an I/O error can leave.
Try it on any command that saves a file. Your working folder and home are not changed:

  powercut run --setup 'node todo.js add milk' -- node todo.js add eggs

Commands:
${Object.entries(COMMANDS)
  .map(([name, [summary]]) => `  ${name.padEnd(11)}${summary}`)
  .join('\n')}

  --help     Show this, or with a command, its flags
  --version  Show the version

Guides, recipes and the reference are in this package's docs folder.
Exit status: 0 passed, 1 found something, 2 could not check.`;

async function main([name, ...args]: string[]): Promise<number> {
  if (name === 'help' && args[0]) return main([args[0], '--help']);
  if (name === '--help' || name === '-h' || name === 'help') return print(HELP);
  if (name === '--version' || name === '-v')
    return print(module.createRequire(import.meta.url)('powercut/package.json').version);
  if (name === undefined) throw new CannotCheck('Name a command.', `\n${HELP}`);
  const known = name === 'assert' ? 'check' : name;
  const command = Object.hasOwn(COMMANDS, known) ? COMMANDS[known] : undefined;
  if (!command) {
    throw new CannotCheck(
      `Unknown ${name.startsWith('-') ? 'flag' : 'command'} ${JSON.stringify(name)}.`,
      SCENARIO_FILE.test(name)
        ? 'To check a scenario, put `check` before it.'
        : `Valid: ${Object.keys(COMMANDS).join(', ')}, --help, --version.`,
    );
  }
  (module as { enableCompileCache?(): unknown }).enableCompileCache?.();
  const [, load] = command;
  return (await load())(args);
}

runToExit(() => main(process.argv.slice(2)));
