import { parseArgs } from 'node:util';

/** A command line that cannot be understood. */
export class UsageError extends Error {}

/** Parses a command whose flags are all switches. `--help` is always one of them. */
export function parseSwitches(args: string[], switches: readonly string[]): { on: Set<string>; positionals: string[] } {
  const valid = [...switches, 'help'];
  const options = { help: { type: 'boolean', short: 'h' } } as const;
  const { tokens, positionals } = parseArgs({ args, options, strict: false, allowPositionals: true, tokens: true });
  const on = new Set<string>();
  for (const token of tokens) {
    if (token.kind !== 'option') continue;
    if (!valid.includes(token.name)) {
      throw new UsageError(
        `unknown flag ${token.rawName}; the flags are ${valid.map((name) => `--${name}`).join(', ')}`,
      );
    }
    if (token.value !== undefined) throw new UsageError(`${token.rawName} takes no value`);
    on.add(token.name);
  }
  return { on, positionals };
}
