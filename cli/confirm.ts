import { CannotCheck } from '../base/cannot-check.ts';
import { REAL_PROFILES } from '../faults/profiles.ts';
import { PRINT_FLAGS } from './check-flags.ts';
import { helpOf, onlyOperand, parseFlags } from './flags.ts';
import { print, showStatus } from './streams.ts';

const DEFAULT_TRIES = 50;
const MOST_TRIES = 1_000_000;

const USAGE = {
  name: 'confirm',
  operands: 'FILE',
  about: `Performs the history in a replay file on an image of a real filesystem, cuts the power, remounts, and
runs the recovery on what is left. It needs Linux, root, loop devices, xfsprogs and the filesystem's mkfs.`,
  flags: {
    fs: { value: 'NAME', help: `Required: ${REAL_PROFILES.join(', ')}` },
    tries: { value: 'N', help: `How often to try, with different writeback (default ${DEFAULT_TRIES})` },
    scenario: { value: 'FILE', help: 'Use this scenario, not the one that the replay file names' },
    ...PRINT_FLAGS,
  },
  ending: 'Exit status: 0 not seen, 1 confirmed, 2 could not try.',
} as const;

export async function confirmCommand(args: string[]): Promise<number> {
  const { values, operands, help } = parseFlags(args, USAGE);
  if (help) return print(helpOf(USAGE));
  const file = onlyOperand(operands, USAGE);
  const fs = REAL_PROFILES.find((name) => name === values.fs);
  if (!fs) {
    throw new CannotCheck(
      values.fs
        ? `${JSON.stringify(values.fs)} is no filesystem that can be mounted.`
        : '`powercut confirm` needs --fs.',
      `Give --fs one of: ${REAL_PROFILES.join(', ')}.`,
    );
  }
  const tries = triesOf(values.tries);

  const { attend, interrupted } = await import('./attend.ts');
  const [{ confirm }, { moduleFor }, { confirmationText }] = await Promise.all([
    import('../api/confirm/confirm.ts'),
    import('./targets.ts'),
    import('../reports/confirmation.ts'),
  ]);
  const signal = attend(values);
  const onTry = (number: number): void => showStatus(`${fs}: try ${number} of ${tries}`);
  const result = await confirm(file, values.scenario && moduleFor(values.scenario), { fs, tries, signal, onTry });
  if (signal.aborted && !result.confirmed) throw interrupted();
  print(values.json ? JSON.stringify(result) : confirmationText(result));
  return result.confirmed ? 1 : 0;
}

function triesOf(text = String(DEFAULT_TRIES)): number {
  const tries = /^\d+$/.test(text) ? Number(text) : 0;
  if (tries >= 1 && tries <= MOST_TRIES) return tries;
  throw new CannotCheck(`--tries is ${JSON.stringify(text)}.`, 'Give a whole number from 1 to 1,000,000.');
}
