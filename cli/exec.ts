import { CannotCheck } from '../base/cannot-check.ts';
import { CHECK_FLAGS, optionsOf } from './check-flags.ts';
import { writeExecScenario } from './exec-scenario.ts';
import { helpOf, parseFlags } from './flags.ts';
import { print } from './streams.ts';
import { scenarioFolder } from './made-scenario.ts';

const USAGE = {
  name: 'exec',
  operands: '[--setup CMD] --step CMD... --read CMD',
  about: `Checks a program in any language, under strace. Each command runs by sh -c in the folder under test, which is
also $DIR, so name your own program by an absolute path.`,
  flags: {
    setup: { value: 'CMD', repeats: true, help: 'Runs once. What it writes is on disk before the history starts' },
    step: { value: 'CMD', repeats: true, help: 'One operation. Exit status 0 acknowledges it' },
    read: { value: 'CMD', help: 'The recovery. What it prints is the state' },
    scratch: { value: 'GLOB', repeats: true, help: 'Files that are not recorded, and are gone after a reopen' },
    ...CHECK_FLAGS,
  },
} as const;

export async function execCommand(args: string[]): Promise<number> {
  const { values, operands, help } = parseFlags(args, USAGE);
  if (help) return print(helpOf(USAGE));
  if (operands.length > 0) {
    throw new CannotCheck(
      `${JSON.stringify(operands[0])} belongs to no flag.`,
      "Put each command in quotes: --step 'echo new > f'",
    );
  }
  const { setup = [], step: steps = [], read, scratch } = values;
  const commands = {
    setup: setup.length > 1 ? setup.map((one) => `(${one}\n)`).join(' && ') : setup[0],
    steps,
    read,
    scratch,
    timeout: optionsOf(values).timeout,
  };
  const scenario = writeExecScenario(commands, scenarioFolder(values));
  return (await import('./check-all.ts')).checkAll([scenario], values);
}
