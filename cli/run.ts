import { CannotCheck } from '../base/cannot-check.ts';
import { CHECK_FLAGS } from './check-flags.ts';
import { helpOf, parseFlags } from './flags.ts';
import { print } from './streams.ts';
import { MOST_PROCESSES } from '../faults/group.ts';

const USAGE = {
  name: 'run',
  operands: '[flags] -- COMMAND [ARGUMENT...]',
  about: `Checks a command as it is, with no scenario. It sees the working folder and an empty home, and neither real folder
changes. A Node script runs on the simulated disk, and any other program under strace. The default promise is atomic.

The command runs many times, and its network calls are real.

  powercut run -- gzip notes.txt
  powercut run --setup 'node todo.js add milk' -- node todo.js add eggs
  powercut run --with 'node todo.js add tea' -- node todo.js add eggs`,
  flags: {
    setup: {
      value: 'CMD',
      repeats: true,
      help: 'Runs once, first. What it writes is on disk before the command starts',
    },
    read: { value: 'CMD', help: 'Prints the state. Default: compare the files, and run the command again' },
    check: { value: 'CMD', help: 'Gets all that the command printed before the crash, and exits 0 if that is kept' },
    with: {
      value: 'CMD',
      repeats: true,
      help: 'Another Node script, which runs at the same time. The result must be that of some order',
    },
    scratch: { value: 'GLOB', repeats: true, help: 'Files that are not compared' },
    ...CHECK_FLAGS,
    promise: { value: 'P', help: 'atomic (default), or durable: after exit 0, the change must survive' },
  },
} as const;

/** Each order of the commands must then be run beforehand. */
const MOST_WITHOUT_READ = 2;
const EXAMPLE = 'For example: powercut run -- gzip notes.txt';

export async function runCommand(args: string[]): Promise<number> {
  const end = args.includes('--') ? args.indexOf('--') : args.length;
  const command = args.slice(end + 1);
  const { values, operands, help } = parseFlags(args.slice(0, end), USAGE);
  if (help) return print(helpOf(USAGE));
  if (operands.length > 0)
    throw new CannotCheck(
      `${JSON.stringify(operands[0])} belongs to no flag.`,
      `Put -- before the command, and each flag's CMD in quotes. ${EXAMPLE}`,
    );
  if (!command[0]) throw new CannotCheck('powercut run needs a command, after --.', EXAMPLE);
  const { setup = [], with: others = [], read, check, scratch = [] } = values;
  if (read && check)
    throw new CannotCheck('--read and --check are two ways to judge a crash.', 'Give only one of them.');
  if (check && others.length > 0)
    throw new CannotCheck('--check is for one process, so it cannot go with --with.', 'Use --read.');
  const most = read ? MOST_PROCESSES - 1 : MOST_WITHOUT_READ;
  if (others.length > most)
    throw new CannotCheck(
      `--with is given ${others.length} times, and the limit is ${most}.`,
      read ? 'Most races need only two commands.' : `With --read it is ${MOST_PROCESSES - 1}.`,
    );
  return (await import('./run-request.ts')).checkRequest(
    { command, with: others, setup, read, check, scratch },
    values,
  );
}
