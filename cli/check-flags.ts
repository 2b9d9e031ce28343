/** The flags of the commands that search. Those that are options come from the options table. */
import { statSync } from 'node:fs';
import type { Options } from '../api/option-types.ts';
import { OPTION_ROWS, OPTIONS, type OptionName, type OptionRow } from '../api/options.ts';
import { CannotCheck } from '../base/cannot-check.ts';
import { parseJson, readText, type StoredFile } from '../formats/json.ts';
import type { Flags, Values } from './flags.ts';

const PROFILE_SHAPE = 'A profile file holds { "name": "...", "guarantees": [...] }.';
const PROFILE_FILE: StoredFile = { noun: 'profile file', ifUnreadable: PROFILE_SHAPE, ifDamaged: PROFILE_SHAPE };

/** What to search: the flags of every command that runs a search. */
export const SEARCH_FLAGS = { ...flagsOf('search'), shard: OPTIONS.shard.flag } as const satisfies Flags;

export const PRINT_FLAGS = {
  json: { help: 'Print each report as one line of JSON, and nothing else' },
  verbose: { help: 'Show all that the subject prints, not only its first lines' },
} as const satisfies Flags;

/** Where reports go. */
export const REPORT_FLAGS = {
  out: OPTIONS.out.flag,
  'no-out': { help: 'Write neither' },
  junit: { value: 'FILE', help: 'Write JUnit XML, for CI' },
  markdown: { value: 'FILE', help: 'Write Markdown, for a bug report' },
  sarif: { value: 'FILE', help: 'Write SARIF, which shows findings on their lines in code review' },
  baseline: OPTIONS.baseline.flag,
  'update-baseline': { help: 'Accept what is found now, by rewriting that file' },
  ...PRINT_FLAGS,
} as const satisfies Flags;

export const CHECK_FLAGS = { ...SEARCH_FLAGS, ...flagsOf('findings'), ...REPORT_FLAGS } as const satisfies Flags;

export type CheckValues = Values<typeof CHECK_FLAGS>;

/** The options that the flags ask for. The options table checks their values. */
export function optionsOf(values: Readonly<Record<string, string | string[] | true | undefined>>): Options {
  const options: Record<string, unknown> = {};
  for (const [name, { flag }] of OPTION_ROWS) {
    const given = values[flagNameOf(name)];
    if (flag && given !== undefined) options[name] = given === true ? given : read(given, flag.reads);
  }
  return values['no-out'] ? { ...options, out: false } : options;
}

function flagsOf(wanted: OptionRow['scope']): Flags {
  return Object.fromEntries(
    OPTION_ROWS.flatMap(([name, { scope, flag }]) =>
      scope === wanted && flag
        ? [[flagNameOf(name), { ...flag, ...(flag.reads === 'list' && { repeats: true }) }]]
        : [],
    ),
  );
}

function flagNameOf(option: OptionName): string {
  return option.replaceAll(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
}

function read(given: string | string[], reads: NonNullable<OptionRow['flag']>['reads']): unknown {
  // A comma inside braces belongs to a glob.
  if (Array.isArray(given)) return given.flatMap((list) => list.split(/,(?![^{]*\})/)).map((item) => item.trim());
  if (reads === 'profile') return nameOrProfile(given);
  if (reads === 'numbers') return given.split(',').map((item) => read(item, 'number'));
  return reads === 'number' && given.trim() && Number.isFinite(Number(given)) ? Number(given) : given;
}

function nameOrProfile(given: string): unknown {
  // Names have no dot or slash, so a stray file called `ext4` changes nothing.
  if (!/[./]/.test(given)) return given;
  if (!statSync(given, { throwIfNoEntry: false })?.isFile())
    throw new CannotCheck(`There is no profile file at ${given}.`, PROFILE_SHAPE);
  return parseJson(PROFILE_FILE, given, readText(PROFILE_FILE, given)) ?? 'null';
}
