import { parseArgs } from 'node:util';
import { CannotCheck } from '../base/cannot-check.ts';

export interface Flag {
  /** What the help calls its value. A flag with none is a switch. */
  readonly value?: string;
  /** Whether every use counts. Otherwise the last one does. */
  readonly repeats?: true;
  readonly help: string;
}

export type Flags = Readonly<Record<string, Flag>>;

export type Values<F extends Flags> = {
  readonly [Name in keyof F]?: F[Name] extends { repeats: true }
    ? string[]
    : F[Name] extends { value: string }
      ? string
      : true;
};

export interface Usage<F extends Flags> {
  readonly name: string;
  /** Such as `FILE`. */
  readonly operands: string;
  readonly about: string;
  readonly flags: F;
  /** Default: the exit statuses of a check. */
  readonly ending?: string;
}

export interface CommandLine<F extends Flags> {
  readonly values: Values<F>;
  readonly operands: string[];
  /** Whether `--help` was given: print `helpOf` and do nothing else. */
  readonly help: boolean;
}

export function parseFlags<F extends Flags>(args: string[], { name: command, flags }: Usage<F>): CommandLine<F> {
  const options = Object.fromEntries(
    Object.entries(flags).map(([name, { value }]) => [name, { type: value ? 'string' : 'boolean' } as const]),
  );
  // Not strict, since Node's own messages do not list the valid flags.
  const { tokens, positionals } = parseArgs({ args, options, strict: false, allowPositionals: true, tokens: true });
  const given = tokens.filter((token) => token.kind === 'option');
  const help = given.some(({ rawName }) => rawName === '--help' || rawName === '-h');
  const values: Record<string, string | string[] | true> = {};
  for (const { name, rawName, value, inlineValue } of help ? [] : given) {
    const flag = Object.hasOwn(flags, name) ? flags[name] : undefined;
    if (!flag) {
      const valid = [...Object.keys(flags), 'help'].map((it) => `--${it}`).join(', ');
      throw new CannotCheck(`Unknown flag ${rawName} for \`powercut ${command}\`.`, `Valid: ${valid}.`);
    }
    if (!flag.value && value !== undefined)
      throw new CannotCheck(`${rawName} takes no value.`, `Write ${rawName} alone.`);
    if (flag.value && (!value || (!inlineValue && value.startsWith('--')))) {
      throw new CannotCheck(`${rawName} needs a value.`, `${rawName} ${flag.value}: ${flag.help}`);
    }
    values[name] = flag.repeats ? [...((values[name] as string[] | undefined) ?? []), value ?? ''] : (value ?? true);
  }
  return { values: values as Values<F>, operands: positionals, help };
}

export function helpOf({ name, operands, about, flags, ending }: Usage<Flags>): string {
  const rows = Object.entries(flags).map(([flag, { value, help }]) => [`  --${flag} ${value ?? ''}`, help] as const);
  const width = Math.max(0, ...rows.map(([left]) => left.length)) + 2;
  return [
    ['Usage: powercut', name, operands, rows.length > 0 && !operands.includes('[flags]') && '[flags]']
      .filter(Boolean)
      .join(' '),
    about,
    rows.map(([left, help]) => left.padEnd(width) + help.replaceAll('\n', `\n${' '.repeat(width)}`)).join('\n'),
    ending ?? 'Exit status: 0 passed, 1 found something, 2 could not check.',
  ]
    .filter(Boolean)
    .join('\n\n');
}

export function onlyOperand(operands: readonly string[], { name, operands: wanted }: Usage<Flags>): string {
  if (operands.length === 1 && operands[0]) return operands[0];
  throw new CannotCheck(
    `\`powercut ${name}\` takes one ${wanted}, and was given ${operands.filter(Boolean).length || 'none'}.`,
    `See: powercut ${name} --help`,
  );
}
