import { withoutLogCommands } from '../reports/log-commands.ts';

// Taken before a subject's output is diverted, so that the command's own words still get through.
const writeOut = process.stdout.write.bind(process.stdout);
const writeError = process.stderr.write.bind(process.stderr);

let hasStatus = false;

/** Replaces the passing line at the foot of a terminal. Where standard error is none, it does nothing. */
export function showStatus(text: string): void {
  if (!process.stderr.isTTY || process.env.TERM === 'dumb' || (!text && !hasStatus)) return;
  writeError(`\r\x1b[K${text.slice(0, (process.stderr.columns || 80) - 1)}`);
  hasStatus = text !== '';
}

/** Prints lines on standard output. Returns the exit status of a command that has no more to do. */
export function print(text: string): 0 {
  showStatus('');
  writeOut(`${withoutLogCommands(text)}\n`);
  return 0;
}

export function printError(text: string): void {
  showStatus('');
  writeError(`${withoutLogCommands(text)}\n`);
}

export function hasColour(): boolean {
  return Boolean(process.stdout.isTTY) && !process.env.NO_COLOR && process.env.TERM !== 'dumb';
}

/** Resolves when all that was written has left the process. */
export async function drained(): Promise<void> {
  await Promise.all([writeOut, writeError].map((write) => new Promise((resolve) => write('', resolve))));
}
