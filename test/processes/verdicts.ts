import assert from 'node:assert/strict';
import { check, type Options } from '../../index.ts';

export const subject = (name: string) => new URL(`subjects.mjs#${name}`, import.meta.url);

/** A subject, its faults, and the patterns of its findings. With none it must pass: exhaustively, unless `states` is set. */
export type Row = [name: string, faults: string, patterns: string[], options?: Options];

export const QUICK: Row[] = [
  ['sameTemporary', 'none', ['shared temporary file']],
  ['mkdirLock', 'none', []],
  ['twoLocks', 'none', ['endless wait']],
  ['watchFirst', 'none', []],
  ['lookFirst', 'none', ['endless wait']],
  ['stubborn', 'kill', []],
  ['apart', 'none', []],
];

/** test/sweeps/processes.ts holds these too. */
export const SLOW: Row[] = [
  ['learned', 'none', ['lost update']],
  ['ownTemporary', 'power,kill', []],
  ['spinLock', 'none', []],
  ['checkedLock', 'none', ['lost update']],
  ['impatientLock', 'none', ['lost update']],
  ['asyncLock', 'none', []],
  ['watchedCache', 'none', []],
  ['staleCache', 'none', ['lost update']],
  ['singleInstance', 'none', []],
  ['singleInstance', 'kill', ['leftover file']],
  ['pidLock', 'none', ['lock broken'], { first: true }],
  ['clearedAtOpen', 'kill', ['endless wait']],
  ['seriesOfLocks', 'kill', []],
  ['swapByRename', 'none', ['lost update']],
  ['swapByLink', 'none', []],
  ['swapByLink', 'enospc', [], { states: 500 }],
  ['swapByLink', 'eio', [], { states: 500 }],
  ['swapByLink', 'power,kill', [], { states: 2000, depth: 2 }],
];

export async function hold([name, faults, patterns, options]: Row): Promise<void> {
  const report = await check(subject(name), {
    faults: faults.split(','),
    budget: 300,
    out: false,
    ...options,
  } as Options);
  assert.deepEqual([...new Set(report.findings.map(({ pattern }) => pattern))], patterns, `${name} under ${faults}`);
  assert(patterns.length > 0 || report.exhaustive || options?.states, `${name} under ${faults} is not exhaustive`);
}
