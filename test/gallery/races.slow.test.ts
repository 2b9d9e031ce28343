import { expect, test } from 'vitest';
import { check } from '../../index.ts';
import { rowsOf } from './tables.ts';

const run = (file: string) =>
  check(new URL(`../../scenarios/gallery/processes/${file}.mjs`, import.meta.url), { out: false, states: 40 });

test.for(rowsOf('gallery.md', 'Race'))('$Patterns: the race is found, and its twin passes', async (row) => {
  const name = /^\[(.*)\]/.exec(row.Race)![1];
  const { findings } = await run(name);
  expect([...new Set(findings.map(({ pattern }) => pattern))].sort().join(', ')).toBe(row.Patterns);
  // test/sweeps/gallery.ts searches each twin to the end.
  expect((await run(`${name}.fixed`)).verdict).toBe('pass');
});
