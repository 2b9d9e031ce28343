import { expect, test } from 'vitest';
import { judgeAllocations, judgeCounts, type Increase } from '../../bench/allocation/judge.ts';

const entry = { probe: 'encode', bytes: 32, reason: 'a record now has a checksum' };

test.for<[string, number, Increase[], Increase[], boolean]>([
  ['no change', 500, [], [], false],
  ['a saving', 400, [], [], false],
  ['one small object more', 516, [], [], true],
  ['a declared increase', 532, [], [entry], false],
  ['more than was declared', 564, [], [entry], true],
  ['what an earlier change declared', 532, [entry], [entry], true],
  ['a declaration with no reason', 532, [], [{ ...entry, reason: ' ' }], true],
  ['a declaration for no probe', 500, [], [{ ...entry, probe: 'encoed' }], true],
])('the gate judges %s', ([, bytes, earlier, increases, fails]) => {
  const base = { allocations: { encode: 500 }, increases: earlier };
  expect(judgeAllocations(base, { allocations: { encode: bytes }, increases }).some((line) => line.fails)).toBe(fails);
});

test('a probe that the base lacks is told as new', () => {
  const lines = judgeAllocations({ allocations: {}, increases: [] }, { allocations: { encode: 500 }, increases: [] });
  expect(lines).toEqual([{ text: 'encode: 500 bytes; new, so not compared', fails: false }]);
});

test('a count fails when it changes either way, comes or goes', () => {
  const recorded = { commit: { flushes: 4 } };
  const fails = (measured: Record<string, unknown>) => judgeCounts(recorded, measured).some((line) => line.fails);
  expect([recorded, { commit: { flushes: 3 } }, {}, { ...recorded, other: {} }].map(fails)).toEqual([
    false,
    true,
    true,
    true,
  ]);
});
