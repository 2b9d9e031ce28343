import fs from 'node:fs';
import { dirname } from 'node:path';
import { expect } from 'vitest';
import { check } from '../../index.ts';
import { flush, kinds } from '../search/subjects.ts';

export const load = (file) => JSON.parse(fs.readFileSync(file, 'utf8'));
export const overwrite = (file, value) => fs.writeFileSync(file, JSON.stringify(value));

export function replace(file, value, temporary = `${file}.tmp`) {
  fs.writeFileSync(temporary, Buffer.from(JSON.stringify(value)), { flush: true });
  fs.renameSync(temporary, file);
  flush(dirname(file));
}

export async function replaceLater(file, value) {
  await fs.promises.writeFile(`${file}.tmp`, JSON.stringify(value));
  flush(`${file}.tmp`);
  await fs.promises.rename(`${file}.tmp`, file);
  flush(dirname(file));
}

/** A list that is kept in memory and saved correctly at each change. `start` runs at the end of `open`. */
export function app(start?: (app) => unknown, fields = {}) {
  return {
    setup: ({ dir }) => overwrite(`${dir}/items`, ['old']),
    open({ dir }) {
      const opened = { dir, file: `${dir}/items`, items: load(`${dir}/items`) };
      start?.(opened);
      return opened;
    },
    operations: ['a', 'b'],
    apply({ file, items }, item) {
      replace(file, [...items, item]);
      items.push(item);
    },
    read: ({ items }) => items,
    ...fields,
  };
}

/** Fields for an app that saves at some other time than in its operations. */
export const unsaved = { durable: () => false, apply: ({ items }, item) => void items.push(item) };

/** One mistake, and its corrected twin. */
export interface Twins {
  readonly faults: string;
  /** The kinds of the mistake's findings. */
  readonly gives: string[];
  readonly scenario: (isFixed: boolean) => object;
  readonly options?: object;
  /** What the twin's pass leaves unexplored. */
  readonly leaves?: string[];
}

export function checked(scenario, faults: string, options = {}) {
  return check(scenario, { faults: faults.split(','), depth: 1, budget: 100, out: false, ...options } as never);
}

export async function holdTwins([, { faults, gives, scenario, options, leaves = [] }]: [string, Twins]) {
  expect(kinds(await checked(scenario(false), faults, options))).toEqual(gives);
  const { findings, exhaustive, unexplored } = await checked(scenario(true), faults, options);
  expect([findings, unexplored.map(({ code }) => code), exhaustive]).toEqual([[], leaves, leaves.length === 0]);
}
