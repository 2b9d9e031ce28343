import { divertDescriptors } from '../simulator/fs/standard-streams.ts';
import { outsideBoot } from '../simulator/process/context.ts';
import { plainLines } from '../reports/plain.ts';
import { printError, showStatus, writeError } from './streams.ts';

const MOST_LINES = 20;
const LONGEST_LINE = 500;

/** Sends what the subject prints to standard error. It runs thousands of times, so only its first lines show. */
export function divertSubjectOutput(isVerbose: boolean): void {
  const shown = new Set<string>();
  const show = (chunk: string | Uint8Array): void => {
    if (isVerbose) {
      showStatus('');
      writeError(chunk);
      return;
    }
    if (shown.size > MOST_LINES) return;
    for (const line of Buffer.from(chunk).toString().split(/\r?\n/)) {
      if (!line || shown.has(line) || shown.size > MOST_LINES) continue;
      shown.add(line);
      printError(
        shown.size > MOST_LINES
          ? 'powercut: The subject prints more. --verbose shows it all.'
          : plainLines(line.slice(0, LONGEST_LINE)),
      );
    }
  };
  for (const stream of [process.stdout, process.stderr]) {
    stream.write = (chunk: string | Uint8Array, ...rest: unknown[]): boolean => {
      outsideBoot(() => show(chunk));
      const done = rest.at(-1);
      if (typeof done === 'function') process.nextTick(done);
      return true;
    };
  }
  divertDescriptors(isVerbose);
}
