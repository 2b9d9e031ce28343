/**
 * The one table of options. Each row gives an option's check and default, and its flag and help if it has one. The
 * library, the command line, scenario files and shards all read it. `--help` loads this file, so it imports no engine.
 */
import { flag, invalid, isRecord, oneOf, wholeNumber } from '../base/input.ts';
import { DEFAULT_DOWNTIME } from '../faults/schedule.ts';
import { SYMPTOMS } from '../formats/report.ts';
import type { Promised } from '../model/scenario.ts';
import { aliasIn } from './alias-option.ts';
import { downtimesIn, faultsIn, profileIn } from './fault-options.ts';
import type { Options, SearchOptions } from './option-types.ts';

export const DEFAULT_OUT = '.powercut';

const MOST_SHARDS = 10_000;
const A_TRILLION = 1_000_000_000_000;

export interface OptionRow {
  /**
   * `search` and `findings` may also stand in a scenario, and `call` only in a call or on the command line. Every command
   * that searches takes the flags of `search`.
   */
  readonly scope: 'search' | 'findings' | 'call';
  readonly default?: unknown;
  /** Gives the setting for a value that was given, or for the default, or refuses it. */
  check(given: unknown): unknown;
  /** How the command line reads it. A switch has no `value`. Its name is the option's, with hyphens. */
  readonly flag?: {
    readonly value?: string;
    readonly reads?: 'number' | 'numbers' | 'list' | 'profile';
    readonly help: string;
  };
  /** Set if the shards of one search may differ in it. */
  readonly isLocal?: true;
}

export const OPTIONS = {
  faults: {
    scope: 'search',
    default: ['power', 'kill', 'enospc', 'eio', 'term'],
    check: faultsIn,
    flag: {
      value: 'A,B',
      reads: 'list',
      help: 'power, kill, enospc, eio, term (the default five), lost-flush, corrupt,\nnone. To aim one: eio:call=rename:path=*.json:nth=2:code=EXDEV',
    },
  },
  fs: {
    scope: 'search',
    default: 'posix',
    check: profileIn,
    flag: {
      value: 'NAME',
      reads: 'profile',
      help: 'posix (default, the weakest on Linux), ext4, ext4-writeback, xfs,\nbtrfs, ntfs, apfs, or a JSON file that holds a profile',
    },
  },
  depth: {
    scope: 'search',
    check: optional((given) => wholeNumber('depth', given, 1, 100)),
    flag: { value: 'N', reads: 'number', help: 'Crashes in one history (default 1, and then some with 2)' },
  },
  downtime: {
    scope: 'search',
    default: DEFAULT_DOWNTIME,
    check: downtimesIn,
    flag: { value: 'S,T', reads: 'numbers', help: 'Seconds from a crash or an exit to the next start (default 60)' },
  },
  promise: {
    scope: 'search',
    default: 'durable',
    check: (given): Promised =>
      typeof given === 'function' ? (given as Promised) : oneOf('promise', given, ['durable', 'atomic'] as const),
    flag: { value: 'P', help: 'durable (default), or atomic: an earlier whole state is right too' },
  },
  seed: {
    scope: 'search',
    default: 1,
    check: (given): number => wholeNumber('seed', given, -Number.MAX_SAFE_INTEGER, Number.MAX_SAFE_INTEGER),
    flag: { value: 'N', reads: 'number', help: 'Seeds generated workloads and sampling (default 1)' },
  },
  runs: {
    scope: 'search',
    default: 20,
    check: (given): number => wholeNumber('runs', given, 1, 100_000_000),
    flag: { value: 'N', reads: 'number', help: 'How many workloads to generate (default 20)' },
  },
  budget: {
    scope: 'search',
    check: optional(budgetIn),
    flag: { value: 'SECONDS', reads: 'number', help: 'Time to search (default 10, or 3 once there is a finding)' },
  },
  states: {
    scope: 'search',
    check: optional((given) => wholeNumber('states', given, 1, A_TRILLION)),
    flag: { value: 'N', reads: 'number', help: 'The most crash states to visit; alone, it lifts the time limit' },
  },
  recoveries: {
    scope: 'search',
    check: optional((given) => wholeNumber('recoveries', given, 1, A_TRILLION)),
    flag: { value: 'N', reads: 'number', help: 'Without those two: end after this many recoveries, not by the clock' },
  },
  search: {
    scope: 'search',
    default: 'systematic',
    check: (given): 'systematic' | 'random' => oneOf('search', given, ['systematic', 'random']),
    flag: { value: 'HOW', help: 'systematic (default), or random, for long workloads' },
  },
  alias: {
    scope: 'search',
    check: optional(aliasIn),
    flag: { value: 'NAME=FILE', reads: 'list', help: 'Load FILE wherever NAME is imported: electron=./stub.mjs' },
  },
  first: {
    scope: 'findings',
    check: (given): boolean => flag('first', given),
    flag: { help: 'Stop at the first finding' },
  },
  symptom: {
    scope: 'findings',
    check: optional((given) => oneOf('symptom', given, SYMPTOMS)),
    flag: { value: 'S', help: 'Only failures that leave a file empty, zeros, truncated or missing' },
  },
  spareFlushes: {
    scope: 'findings',
    check: (given): boolean => flag('spareFlushes', given),
    flag: { help: 'With a pass, list the flushes that the promise does not need' },
  },
  strict: {
    scope: 'findings',
    check: (given): boolean => flag('strict', given),
    flag: { help: 'Exit 2 for a pass that is not exhaustive' },
    isLocal: true,
  },
  workers: {
    scope: 'search',
    default: 1,
    check: (given): number => wholeNumber('workers', given, 1, 256),
    flag: { value: 'N', reads: 'number', help: 'Processes that share the search (default 1)' },
    isLocal: true,
  },
  timeout: {
    scope: 'search',
    check: optional(timeoutIn),
    flag: {
      value: 'SECONDS',
      reads: 'number',
      help: 'Stop a step that spins for this long (default 5 after a fault, 20 with none)',
    },
    isLocal: true,
  },
  out: {
    scope: 'call',
    default: DEFAULT_OUT,
    check: (given): string | false => given !== false && pathIn('out', given, 'a folder, or false'),
    flag: { value: 'DIR', help: 'The folder for replay files and the HTML page (default .powercut)' },
  },
  baseline: {
    scope: 'call',
    check: optional((given) => pathIn('baseline', given, 'a file')),
    flag: { value: 'FILE', help: 'Accepted findings: only others fail' },
  },
  shard: {
    scope: 'call',
    check: optional(shardIn),
    flag: { value: 'I/N', help: 'Search only the Ith of N shares; `powercut merge` joins the --json reports' },
  },
  signal: { scope: 'call', check: (given): Options['signal'] => given as Options['signal'] },
  onProgress: { scope: 'call', check: (given): Options['onProgress'] => given as Options['onProgress'] },
} as const satisfies Record<keyof Options, OptionRow>;

export type OptionName = keyof typeof OPTIONS;

/** Options, checked and with their defaults filled in. */
export type Settings = { readonly [Name in OptionName]: ReturnType<(typeof OPTIONS)[Name]['check']> };

export const OPTION_ROWS = Object.entries(OPTIONS) as [OptionName, OptionRow][];

/** The options that a scenario may carry as its defaults. */
export const SCENARIO_OPTIONS: readonly OptionName[] = OPTION_ROWS.flatMap(([name, { scope }]) =>
  scope === 'call' ? [] : [name],
);

export function settingsOf(scenario: SearchOptions, options: Options): Settings {
  if (!isRecord(options as unknown)) throw invalid('options', options, 'an object');
  for (const key of Object.keys(options)) oneOf('option', key, Object.keys(OPTIONS));
  const checked = OPTION_ROWS.map(([name, row]) => {
    const ofScenario = row.scope === 'call' ? undefined : (scenario as Options)[name];
    return [name, row.check(options[name] ?? ofScenario ?? row.default)];
  });
  const settings = Object.fromEntries(checked) as Settings;
  if (!settings.baseline) return settings;
  if (options.first)
    throw invalid('first', options.first, 'only without a baseline, whose findings would hide new ones');
  return { ...settings, first: false };
}

function optional<Value>(check: (given: unknown) => Value): (given: unknown) => Value | undefined {
  return (given) => (given === undefined ? undefined : check(given));
}

function budgetIn(given: unknown): number {
  if (typeof given === 'number' && given > 0) return given;
  throw invalid('budget', given, 'seconds, above 0');
}

function timeoutIn(given: unknown): number {
  if (typeof given === 'number' && given >= 0.1 && given <= 86_400) return given;
  throw invalid('timeout', given, 'seconds, from 0.1 to 86,400');
}

function pathIn(name: string, given: unknown, valid: string): string {
  if (typeof given === 'string' && given !== '') return given;
  throw invalid(name, given, valid);
}

/** `index` is counted from 0. */
function shardIn(given: unknown): { readonly index: number; readonly count: number } {
  const [, place, count] = (/^(\d+)\/(\d+)$/.exec(String(given)) ?? []).map(Number);
  if (!place || !count || place > count || count > MOST_SHARDS)
    throw invalid('shard', given, `i/n with i from 1 to n, such as 2/4, and n at most ${MOST_SHARDS}`);
  return { index: place - 1, count };
}
