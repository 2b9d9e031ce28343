import { basename, isAbsolute } from 'node:path';
import { Judgement } from '../model/judgement.ts';
import type { Behaviour } from '../model/scenario.ts';
import { commandIn, commandOf, type Command } from './command.ts';
import type { RunRequest } from './request.ts';
import { CannotCheck } from '../base/cannot-check.ts';

const LONGEST_NAME = 60;

export const AS_BEFORE = new Judgement('before', 'the files as they were');
export const AS_AFTER = new Judgement('after', 'the files as the command leaves them');
export const ALL_KEPT = new Judgement('after', 'all that was printed is kept');

export interface Commands {
  readonly main: Command;
  /** That one, and those of `--with`. */
  readonly operations: readonly Command[];
  readonly setup: readonly Command[];
  readonly read: Command | undefined;
  readonly check: Command | undefined;
  readonly all: readonly Command[];
}

/** Beside a real program, scripts are real too, so that all have one clock. */
export function commandsOf(request: RunRequest): Commands {
  const { folder, needsStrace } = request;
  const given = commandOf(request.command, folder);
  const isReal = needsStrace !== undefined || !given.script;
  const placed = (command: Command): Command => (isReal ? { ...command, script: undefined } : command);
  const parsed = (line: string): Command => placed(commandIn(line, folder));
  const main = placed(given);
  const setup = request.setup.map(parsed);
  const [read, check] = [request.read, request.check].map((line) => (line === undefined ? undefined : parsed(line)));
  const operations = [main, ...request.with.map(parsed)];
  return { main, operations, setup, read, check, all: [...operations, ...setup, read ?? [], check ?? []].flat() };
}

/** The scenario's operations are the commands. Its steps are those of command-boot.ts, so its own are never called. */
export function scenarioFor(request: RunRequest): Behaviour & { readonly promise: 'atomic' } {
  const { main, operations } = commandsOf(request);
  const real = operations.length > 1 && operations.find(({ script }) => !script);
  if (real) {
    throw new CannotCheck(
      `--with needs Node scripts, since only the simulator can pause a process at each call. \`${real.text}\` is none.`,
      'Give each command as `node SCRIPT ARGUMENT...`, with no shell syntax.',
    );
  }
  const unused = (): void => {};
  const [initial, final] = request.check === undefined ? [AS_BEFORE, AS_AFTER] : [ALL_KEPT, ALL_KEPT];
  return {
    name: nameOf(request),
    promise: 'atomic',
    native: !main.script,
    operations: operations.map(({ text }) => text),
    processes: operations.length,
    open: unused,
    apply: unused,
    read: unused,
    ...(request.read === undefined && operations.length === 1 && { model: { initial, step: () => final } }),
  };
}

/** A baseline goes by this name, so it leaves out where the files are. */
export function nameOf({ command }: Pick<RunRequest, 'command'>): string {
  const name = command
    .map((word) => (isAbsolute(word) && !/\s/.test(word) ? basename(word) : word))
    .join(' ')
    .replaceAll(/\s+/g, ' ');
  return name.length > LONGEST_NAME ? `${name.slice(0, LONGEST_NAME)}…` : name || 'run';
}
