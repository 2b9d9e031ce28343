import { CannotCheck } from '../../base/cannot-check.ts';
import { run } from './tools.ts';

/** By architecture: the numbers of two system calls that Node lacks, or makes without flags. */
const NUMBERS: Partial<Record<string, { linkat: number; renameat2: number }>> = {
  x64: { linkat: 265, renameat2: 316 },
  arm64: { linkat: 37, renameat2: 276 },
  riscv64: { linkat: 37, renameat2: 276 },
};

const AT_SYMLINK_FOLLOW = 0x400;
const RENAME_EXCHANGE = 2;

// Paths travel as hexadecimal, since Node can pass only UTF-8 in an argument. -100 is AT_FDCWD.
const CALL = `my ($number, $flags, @paths) = @ARGV; my ($from, $to) = map { pack 'H*', $_ } @paths;
syscall($number + 0, -100, $from, -100, $to, $flags + 0) == 0 or die "$!\\n"`;

/** Names a file that has none, given the path of its descriptor. */
export function linkThrough(handle: string, to: Buffer): void {
  call('linkat', AT_SYMLINK_FOLLOW, Buffer.from(handle), to);
}

export function exchange(one: Buffer, other: Buffer): void {
  call('renameat2', RENAME_EXCHANGE, one, other);
}

function call(name: 'linkat' | 'renameat2', flags: number, from: Buffer, to: Buffer): void {
  const number = NUMBERS[process.arch]?.[name];
  if (number === undefined) {
    throw new CannotCheck(
      `This history needs ${name}, which cannot be made on ${process.arch}.`,
      `Confirm it on one of: ${Object.keys(NUMBERS).join(', ')}.`,
    );
  }
  const args = [String(number), String(flags), from.toString('hex'), to.toString('hex')];
  run(['perl', '-e', CALL, ...args], `This history needs ${name}, which is made through perl.`);
}
