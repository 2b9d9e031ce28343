import assert from 'node:assert/strict';
import { check, type Options } from '../../index.ts';

export const subject = (name: string) => new URL(`subjects.mjs#${name}`, import.meta.url);

/** A subject, its faults, and the patterns of its findings. With none it must pass, and exhaustively. */
export type Row = [name: string, faults: string, patterns: string[], options?: Options];

export const QUICK: Row[] = [
  ['sameTemporary', 'none', ['shared temporary file']],
  ['mkdirLock', 'none', []],
  ['twoLocks', 'none', ['endless wait']],
  ['watchedCache', 'none', []],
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
  ['staleCache', 'none', ['lost update']],
  ['singleInstance', 'none', []],
  ['singleInstance', 'kill', ['leftover file']],
  ['pidLock', 'kill', ['lock broken'], { first: true }],
  ['clearedAtOpen', 'kill', ['endless wait'], { first: true }],
  ['seriesOfLocks', 'kill', []],
  ['swapByRename', 'none', ['lost update']],
  ['swapByLink', 'none', []],
  ['mkdirLock', 'enospc', ['leftover file'], { first: true }],
];

export async function hold([name, faults, patterns, options]: Row): Promise<void> {
  const report = await check(subject(name), {
    faults: faults.split(','),
    budget: 300,
    out: false,
    ...options,
  } as Options);
  assert.deepEqual([...new Set(report.findings.map(({ pattern }) => pattern))], patterns, `${name} under ${faults}`);
  assert(patterns.length > 0 || report.exhaustive, `${name} under ${faults} is not exhaustive`);
}
