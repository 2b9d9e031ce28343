import { StringDecoder } from 'node:string_decoder';
import { divertDescriptors } from '../simulator/fs/standard-streams.ts';
import { outsideBoot } from '../simulator/process/context.ts';
import { plainLines } from '../reports/plain.ts';
import { printError } from './streams.ts';

const MOST_LINES = 20;
const LONGEST_LINE = 500;
const LONGEST_UNFINISHED = 2 ** 16;

type Show = (chunk: string | Uint8Array) => void;

/** Sends what the subject prints to standard error. It runs thousands of times, so only its first lines show. */
export function divertSubjectOutput(isVerbose: boolean): void {
  const showing = isVerbose ? showingAll() : showingFirstLines();
  const show: Show = (chunk) => outsideBoot(() => showing(chunk));
  for (const stream of [process.stdout, process.stderr]) {
    stream.write = (chunk: string | Uint8Array, ...rest: unknown[]): boolean => {
      show(chunk);
      const done = rest.at(-1);
      if (typeof done === 'function') process.nextTick(done);
      return true;
    };
  }
  divertDescriptors(isVerbose ? show : undefined);
}

function showingFirstLines(): Show {
  const shown = new Set<string>();
  return (chunk) => {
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
}

/** Only whole lines are printed, since a command to a CI system could come in pieces. */
function showingAll(): Show {
  const decoder = new StringDecoder();
  let unfinished = '';
  process.on('exit', () => unfinished && printError(unfinished));
  return (chunk) => {
    const text = unfinished + decoder.write(Buffer.from(chunk));
    const end = text.length > LONGEST_UNFINISHED && !text.includes('\n') ? text.length : text.lastIndexOf('\n');
    if (end >= 0) printError(text.slice(0, end));
    unfinished = text.slice(end + 1);
  };
}
