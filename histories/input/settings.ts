import { AIMABLE_CALLS, FAULT_CLASSES, type AimedFault } from '../../faults/fault-classes.ts';
import { GUARANTEES, PROFILES, type Guarantee, type Profile, type ProfileName } from '../../faults/profiles.ts';
import type { Promised } from '../../model/scenario.ts';
import { SYMPTOMS, type Options, type SearchOptions, type Symptom } from './options.ts';
import { flag, invalid, isRecord, oneOf, wholeNumber } from './validate.ts';

export interface Shard {
  /** Counted from 0. */
  readonly index: number;
  readonly count: number;
  /** For a worker's part of a shard: how many shards there are. */
  readonly shards?: number;
}

/** Options, checked and with their defaults filled in. */
export interface Settings {
  readonly faults: readonly AimedFault[];
  readonly profile: Profile;
  readonly depth: number;
  readonly promise: Promised;
  readonly seed: number;
  readonly runs: number;
  readonly budget: number | undefined;
  /** A finding may then be an accepted one, and must not cut the search short. */
  readonly hasBaseline: boolean;
  readonly states: number | undefined;
  readonly recoveries: number | undefined;
  readonly search: 'systematic' | 'random';
  readonly first: boolean;
  readonly symptom: Symptom | undefined;
  readonly spareFlushes: boolean;
  readonly workers: number;
  readonly timeout: number | undefined;
  readonly shard: Shard;
  readonly out: string | false;
}

export const WHOLE: Shard = { index: 0, count: 1 };

export const DEFAULT_OUT = '.powercut';

const MOST_SHARDS = 10_000;

export const SEARCH_OPTIONS = [
  'faults',
  'fs',
  'depth',
  'promise',
  'seed',
  'runs',
  'budget',
  'states',
  'recoveries',
  'search',
  'first',
  'symptom',
  'spareFlushes',
  'workers',
  'timeout',
] as const satisfies readonly (keyof SearchOptions)[];

const OPTIONS = [
  ...SEARCH_OPTIONS,
  'out',
  'baseline',
  'shard',
  'signal',
  'onProgress',
] as const satisfies readonly (keyof Options)[];

const DEFAULT_FAULTS = ['power', 'kill', 'enospc', 'eio'];

export function settingsOf(defaults: SearchOptions, options: Options): Settings {
  if (!isRecord(options as unknown)) throw invalid('options', options, 'an object');
  for (const key of Object.keys(options)) oneOf('option', key, OPTIONS);
  const given = (key: keyof SearchOptions): unknown => options[key] ?? defaults[key];
  const [faults, promise, budget, states, symptom] = [
    given('faults') ?? DEFAULT_FAULTS,
    given('promise') ?? 'durable',
    given('budget'),
    given('states'),
    given('symptom'),
  ];
  const recoveries = given('recoveries');
  const out = options.out ?? DEFAULT_OUT;
  if (!Array.isArray(faults) || faults.length === 0)
    throw invalid('faults', faults, `a list of ${FAULT_CLASSES.join(', ')}`);
  if (budget !== undefined && !(typeof budget === 'number' && budget > 0))
    throw invalid('budget', budget, 'seconds, above 0');
  if (out !== false && (typeof out !== 'string' || out === '')) throw invalid('out', out, 'a folder, or false');
  const { baseline } = options;
  if (baseline !== undefined && (typeof baseline !== 'string' || baseline === ''))
    throw invalid('baseline', baseline, 'a file');
  if (baseline && options.first)
    throw invalid('first', options.first, 'only without a baseline, whose findings would hide new ones');
  return {
    faults: faults.map(faultOf),
    profile: profileOf(given('fs') ?? 'posix'),
    depth: wholeNumber('depth', given('depth') ?? 1, 1, 100),
    promise:
      typeof promise === 'function' ? (promise as Promised) : oneOf('promise', promise, ['durable', 'atomic'] as const),
    seed: wholeNumber('seed', given('seed') ?? 1, -Number.MAX_SAFE_INTEGER, Number.MAX_SAFE_INTEGER),
    runs: wholeNumber('runs', given('runs') ?? 20, 1, 100_000_000),
    budget,
    hasBaseline: baseline !== undefined,
    states: states === undefined ? undefined : wholeNumber('states', states, 1, 1_000_000_000_000),
    recoveries: recoveries === undefined ? undefined : wholeNumber('recoveries', recoveries, 1, 1_000_000_000_000),
    search: oneOf('search', given('search') ?? 'systematic', ['systematic', 'random']),
    first: flag('first', given('first')) && !baseline,
    symptom: symptom === undefined ? undefined : oneOf('symptom', symptom, SYMPTOMS),
    spareFlushes: flag('spareFlushes', given('spareFlushes')),
    workers: wholeNumber('workers', given('workers') ?? 1, 1, 256),
    timeout: timeoutOf(given('timeout')),
    shard: options.shard === undefined ? WHOLE : shardOf(options.shard),
    out,
  };
}

function faultOf(given: unknown): AimedFault {
  const fields = typeof given === 'string' ? parseFault(given) : given;
  if (!isRecord(fields)) throw invalid('fault', given, FAULT_CLASSES.join(', '));
  const { fault, path, call, nth } = fields;
  const aimed: { -readonly [Key in keyof AimedFault]: AimedFault[Key] } = {
    fault: oneOf('fault', fault, FAULT_CLASSES),
  };
  for (const key of Object.keys(fields)) if (key !== 'fault') oneOf('aim of a fault', key, ['path', 'call', 'nth']);
  if (path !== undefined && (typeof path !== 'string' || path === ''))
    throw invalid('path of a fault', path, 'a glob pattern');
  if (path !== undefined) aimed.path = path;
  if (call !== undefined) aimed.call = oneOf('call of a fault', call, AIMABLE_CALLS);
  if (nth !== undefined) aimed.nth = wholeNumber('nth of a fault', nth, 1, 1_000_000);
  return aimed;
}

function parseFault(text: string): Record<string, unknown> {
  const [fault, ...aims] = text.split(/:(?=\w+=)/);
  const fields: Record<string, unknown> = { fault };
  for (const aim of aims) {
    const [key, value] = [aim.slice(0, aim.indexOf('=')), aim.slice(aim.indexOf('=') + 1)];
    fields[key] = key === 'nth' && /^\d+$/.test(value) ? Number(value) : value;
  }
  return fields;
}

function profileOf(given: unknown): Profile {
  if (!isRecord(given)) return PROFILES[oneOf('fs', given, Object.keys(PROFILES) as ProfileName[])];
  const { name, guarantees } = given;
  if (typeof name !== 'string' || !Array.isArray(guarantees))
    throw invalid('profile', given, '{ name, guarantees: [...] }');
  const valid = Object.keys(GUARANTEES) as Guarantee[];
  const checked = guarantees.map((guarantee) => oneOf('guarantee', guarantee, valid));
  if (checked.includes('failed-fsync-keeps-cache') && checked.includes('failed-fsync-reverts')) {
    throw invalid('guarantees', guarantees, 'at most one of failed-fsync-keeps-cache and failed-fsync-reverts');
  }
  return { name, guarantees: checked };
}

export function timeoutOf(given: unknown): number | undefined {
  if (given === undefined || (typeof given === 'number' && given >= 0.1 && given <= 86_400)) return given;
  throw invalid('timeout', given, 'seconds, from 0.1 to 86,400');
}

function shardOf(given: unknown): Shard {
  const [, place, count] = (/^(\d+)\/(\d+)$/.exec(String(given)) ?? []).map(Number);
  if (!place || !count || place > count || count > MOST_SHARDS)
    throw invalid('shard', given, `i/n with i from 1 to n, such as 2/4, and n at most ${MOST_SHARDS}`);
  return { index: place - 1, count };
}
