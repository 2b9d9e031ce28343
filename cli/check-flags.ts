import { readFileSync, statSync } from 'node:fs';
import { CannotCheck } from '../base/cannot-check.ts';
import type { Options } from '../histories/input/options.ts';
import type { Flags, Values } from './flags.ts';

/** What to search: the flags of every command that runs a search. */
export const SEARCH_FLAGS = {
  faults: {
    value: 'A,B',
    repeats: true,
    help: 'power, kill, enospc, eio (the default four), lost-flush, corrupt.\nTo aim one: eio:call=fsync:path=*.tmp:nth=2',
  },
  fs: {
    value: 'NAME',
    help: 'posix (default, the weakest), ext4, ext4-writeback, xfs, btrfs,\nor a JSON file that holds a profile',
  },
  depth: { value: 'N', help: 'Crashes in one history (default 1)' },
  promise: { value: 'P', help: 'durable (default), or atomic: an earlier whole state is right too' },
  seed: { value: 'N', help: 'Seeds generated workloads and sampling (default 1)' },
  runs: { value: 'N', help: 'How many workloads to generate (default 20)' },
  budget: { value: 'SECONDS', help: 'Time to search (default 10, or 3 once there is a finding)' },
  states: { value: 'N', help: 'The most crash states to visit; alone, it lifts the time limit' },
  recoveries: { value: 'N', help: 'Without those two: end after this many recoveries, not by the clock' },
  search: { value: 'HOW', help: 'systematic (default), or random, for long workloads' },
  shard: { value: 'I/N', help: 'Search only the Ith of N shares; `powercut merge` joins the --json reports' },
  workers: { value: 'N', help: 'Processes that share the search (default 1)' },
  timeout: { value: 'SECONDS', help: 'Stop a step that spins for this long (default 5 after a fault, 20 with none)' },
} as const satisfies Flags;

/** What to make of failures. */
export const FINDING_FLAGS = {
  first: { help: 'Stop at the first finding' },
  symptom: { value: 'S', help: 'Only failures that leave a file empty, zeros, truncated or missing' },
  'spare-flushes': { help: 'With a pass, list the flushes that the promise does not need' },
} as const satisfies Flags;

export const PRINT_FLAGS = {
  json: { help: 'Print each report as one line of JSON, and nothing else' },
  verbose: { help: 'Show all that the subject prints, not only its first lines' },
} as const satisfies Flags;

/** Where reports go. */
export const REPORT_FLAGS = {
  out: { value: 'DIR', help: 'The folder for replay files and the HTML page (default .powercut)' },
  'no-out': { help: 'Write neither' },
  junit: { value: 'FILE', help: 'Write JUnit XML, for CI' },
  markdown: { value: 'FILE', help: 'Write Markdown, for a bug report' },
  baseline: { value: 'FILE', help: 'Accepted findings: only others fail' },
  'update-baseline': { help: 'Accept what is found now, by rewriting that file' },
  ...PRINT_FLAGS,
} as const satisfies Flags;

export const CHECK_FLAGS = { ...SEARCH_FLAGS, ...FINDING_FLAGS, ...REPORT_FLAGS } as const satisfies Flags;

export type CheckValues = Values<typeof CHECK_FLAGS>;

/** The options that the flags ask for. The engine checks their values. */
export function optionsOf(values: CheckValues): Options {
  const { faults, fs, promise, search, shard, first, symptom, baseline } = values;
  const options: Record<string, unknown> = {
    // A comma inside braces belongs to a glob.
    faults: faults?.flatMap((list) => list.split(/,(?![^{]*\})/)).map((fault) => fault.trim()),
    fs: fs && profileIn(fs),
    promise,
    search,
    shard,
    first,
    symptom,
    baseline,
    spareFlushes: values['spare-flushes'],
    out: values['no-out'] ? false : values.out,
  };
  for (const name of ['depth', 'seed', 'runs', 'budget', 'states', 'recoveries', 'workers', 'timeout'] as const) {
    const text = values[name];
    options[name] = text?.trim() && Number.isFinite(Number(text)) ? Number(text) : text;
  }
  return Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined));
}

function profileIn(given: string): unknown {
  // Names have no dot or slash, so a stray file called `ext4` changes nothing.
  if (!/[./]/.test(given)) return given;
  const remedy = 'A profile file holds { "name": "...", "guarantees": [...] }.';
  if (!statSync(given, { throwIfNoEntry: false })?.isFile())
    throw new CannotCheck(`There is no profile file at ${given}.`, remedy);
  try {
    return JSON.parse(new TextDecoder().decode(readFileSync(given))) ?? 'null';
  } catch (error) {
    throw new CannotCheck(`Could not read the profile file ${given}: ${(error as Error).message}.`, remedy);
  }
}
