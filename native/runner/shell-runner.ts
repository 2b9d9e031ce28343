import { isUtf8 } from 'node:buffer';
import { existsSync, readFileSync, statSync } from 'node:fs';
import { constants } from 'node:os';
import { present } from '../../base/invariant.ts';
import type { StepResult } from '../../faults/machine.ts';
import type { Runner, RunnerStep } from './protocol.ts';
import { inShell, quoted } from './shell.ts';
import type { Workspace } from './workspace.ts';

/** A scenario of shell commands, whose operations are commands too. */
export interface Commands {
  readonly setup: string;
  readonly read: string;
  readonly scratch: readonly string[];
}

const NOT_FOUND = 127;

// A report keeps the first 400 characters of an error, and a program's last words say the most.
const MOST_OF_COMMAND = 100;
const MOST_OF_ERRORS = 180;

/** A program named by its path, with plain arguments. It needs no shell of its own. */
const LONE_PROGRAM = /^(?!.*\$\$)["']?[\w.~$-]*\/[^;&|(`\n]*$/;

export function shellRunner(commands: Commands, workspace: Workspace): Runner {
  const { dir } = workspace;
  const output = workspace.file('output');
  const errors = workspace.file('errors');
  const haveWorked = new Set<string>();

  function commandOf(step: RunnerStep): string | undefined {
    if (step.name === 'apply') return step.operation as string;
    if (step.name === 'load' || step.name === 'ping') return '';
    return step.name === 'setup' || step.name === 'read' ? commands[step.name] : undefined;
  }

  function lineOf(step: RunnerStep): string {
    const command = present(commandOf(step), 'a step with no command is skipped');
    const start = LONE_PROGRAM.test(command)
      ? `eval ${quoted(`exec ${command}`)}`
      : `exec /bin/sh -c ${quoted(command)}`;
    const redirections = `</dev/null >${step.name === 'read' ? quoted(output) : '/dev/null'} 2>${quoted(errors)}`;
    return command === '' ? ':' : `(cd "$DIR" && ${start}) ${redirections}`;
  }

  function resultOf(step: RunnerStep, status: number): StepResult {
    const command = present(commandOf(step), 'a step with no command is skipped');
    if (status === 0) {
      haveWorked.add(command);
      return {
        status: 'returned',
        value: step.name === 'read' ? state() : step.name === 'load' ? commands.scratch : undefined,
      };
    }
    const signal = Object.entries(constants.signals).find(([, number]) => number === status - 128)?.[0];
    const named = command.length > MOST_OF_COMMAND ? `${command.slice(0, MOST_OF_COMMAND)}…` : command;
    const ending = `${named} ${signal ? `was killed by ${signal}` : `exited with ${status}`}`;
    const all = withoutDir(readFileSync(errors).subarray(-4096).toString().trim());
    const said = all.length > MOST_OF_ERRORS ? `…${all.slice(-MOST_OF_ERRORS)}` : all;
    const hint = haveWorked.has(command) ? '' : hintFor(command, status);
    return { status: 'threw', error: new Error((said ? `${ending}: ${said}` : ending) + hint) };
  }

  /** A path that is relative to where powercut was started leads nowhere. */
  function hintFor(command: string, status: number): string {
    const words = command.match(/[\w./-]+/g) ?? [];
    const isFile = (word: string): boolean => existsSync(word) && statSync(word).isFile();
    const astray = words.find((word) => !word.startsWith('/') && isFile(word) && !existsSync(`${dir}/${word}`));
    const what = astray ?? (status === NOT_FOUND && 'a program');
    return what ? ` (commands run inside $DIR, so name ${what} by its absolute path)` : '';
  }

  function withoutDir(text: string): string {
    return text.replaceAll(dir, () => '$DIR');
  }

  function state(): string | Buffer {
    const bytes = readFileSync(output);
    return isUtf8(bytes) ? withoutDir(bytes.toString()) : bytes;
  }

  return inShell({ environment: { DIR: dir }, skips: (step) => commandOf(step) === undefined, lineOf, resultOf });
}
