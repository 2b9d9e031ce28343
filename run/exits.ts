/** How a command ended, in words. */
import { constants } from 'node:os';
import { stripVTControlCharacters } from 'node:util';
import { CannotCheck } from '../base/cannot-check.ts';
import type { Command } from './command.ts';
import type { Exit } from './launcher.ts';

const SIGNALLED = 128;
const NOT_EXECUTABLE = 126;
const NOT_FOUND = 127;
const MOST_IN_FINDING = 140;
const MOST_IN_REFUSAL = 2000;
const MOST_LINES = 20;
/** The likeliest first. Node ends the report of an uncaught error with a stack and its version, a parser with a caret. */
const TELLING_LINES = [/^\w*Error\b/, /\b(error|fatal)\b/i, /\p{L}/u];

const INSTALL = 'Install the program, or name it by its path.';

function endingOf({ status }: Exit): string {
  if (status === undefined) return 'never ends';
  const signal = Object.entries(constants.signals).find(([, number]) => number === status - SIGNALLED)?.[0];
  return signal ? `is killed by ${signal}` : `exits with ${status}`;
}

/** Such as `exits with 1: no such file`. Nothing if it exits 0. */
export function troubleOf(exit: Exit): string | undefined {
  if (exit.status === 0) return undefined;
  const lines = (exit.errors.trim() || exit.output.toString().trim()).split('\n');
  const telling = TELLING_LINES.map((pattern) => lines.findLast((it) => pattern.test(it))).find(Boolean);
  const line = stripVTControlCharacters(telling ?? lines.at(-1) ?? '').trim();
  return endingOf(exit) + (line && `: ${line.length > MOST_IN_FINDING ? `${line.slice(0, MOST_IN_FINDING)}…` : line}`);
}

/** `role` is such as `the command` or `--setup`. */
export function failsWithNoFault(role: string, { text }: Command, exit: Exit, when = ''): CannotCheck {
  let remedy =
    'Make it work with no fault first. It sees the working folder and an empty home, which --setup can fill.';
  if (exit.status === undefined)
    remedy = 'It must end by itself, with an empty standard input. If it is only slow, raise --timeout.';
  else if (exit.status === NOT_FOUND) remedy = INSTALL;
  else if (exit.status === NOT_EXECUTABLE) remedy = 'Make the program executable, or name its interpreter before it.';
  return new CannotCheck(`With no fault${when}, ${role} \`${text}\` ${endingOf(exit)}.${endOfOutput(exit)}`, remedy);
}

/** Said before anything is copied or traced, since neither would help. */
export function refuseIfMissing({ missing, words }: Command): void {
  if (missing === undefined) return;
  if (missing !== words[0])
    throw new CannotCheck(`The script ${missing} was not found.`, 'Give its path from the working folder.');
  throw new CannotCheck(
    `The program \`${missing}\` was not found.`,
    /[\s=;&|<>]/.test(missing) ? "No shell reads the command. For shell syntax, give `-- sh -c 'COMMAND'`." : INSTALL,
  );
}

export function endOfOutput({ output, errors }: Exit): string {
  const endOf = (text: string): string[] => text.trim().slice(-MOST_IN_REFUSAL).split('\n').filter(Boolean);
  const lines = [...endOf(output.subarray(-MOST_IN_REFUSAL).toString()), ...endOf(errors)].slice(-MOST_LINES);
  return lines.length > 0 ? ` The end of its output:\n${lines.map((line) => `  ${line}`).join('\n')}` : '';
}
