import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import type * as powercut from '../../index.ts';

/** The built package, since a TypeScript loader would be measured along with the source. */
export const { check }: typeof powercut = await import(new URL('../../dist/index.js', import.meta.url).href);

export const pathOf = (relative: string): string => fileURLToPath(new URL(`../../${relative}`, import.meta.url));
export const COMMAND: string = pathOf('dist/cli/main.js');
/** The command of the checkout that POWERCUT_AGAINST names, if any, to measure side by side. */
export const OTHER_COMMAND: string[] = process.env.POWERCUT_AGAINST
  ? [resolve(process.env.POWERCUT_AGAINST, 'dist/cli/main.js')]
  : [];

async function seconds(work: () => unknown): Promise<number> {
  const began = performance.now();
  await work();
  return (performance.now() - began) / 1000;
}

/** The median time of each piece of work. They take turns, so that noise falls on all of them. */
export async function medians(rounds: number, ...works: (() => unknown)[]): Promise<number[]> {
  const times = works.map((): number[] => []);
  for (let round = 0; round < rounds; round++) {
    for (const [place, work] of works.entries()) times[place]!.push(await seconds(work));
  }
  return times.map((all) => all.sort((a, b) => a - b)[all.length >> 1]!);
}

export function tell(what: string, value: number, unit: string, target = ''): void {
  const figure = value.toLocaleString('en', { maximumSignificantDigits: 3 });
  console.log(`${what.padEnd(72)} ${figure.padStart(9)} ${unit.padEnd(9)} ${target && `target ${target}`}`);
}

export function insist(condition: boolean, what: string): void {
  if (!condition) throw new Error(`The benchmark measured the wrong thing: expected ${what}.`);
}
