import { expect, test } from 'vitest';
import { FAMILIES } from './cases/families.ts';
import { differential } from './differential/differential.ts';
import ratchet from './ratchet.json' with { type: 'json' };

const planted = (name: string) => new URL(`fixtures/${name}.ts`, import.meta.url);

test('the simulated disk matches the real one, but for the listed mismatches', async () => {
  const { newlyFailing, nowMatching, names, summary } = await differential({ seed: 1, programs: 30 });
  console.log(summary);
  expect(newlyFailing.join('\n')).toBe('');
  expect(nowMatching).toEqual([]);
  expect(ratchet.filter((entry) => !names.has(entry.case))).toEqual([]);
  expect(Object.values(FAMILIES).flatMap(Object.keys).length).toBeGreaterThanOrEqual(200);
  expect(ratchet.flatMap((entry) => entry.routes).length).toBeLessThanOrEqual(5);
});

test('a planted regression fails the gate, and so does a listed mismatch that matches', async () => {
  const listed = { case: 'data: a negative length', routes: ['sync'], reason: 'none' };
  const corpus = { matching: '^data: (a negative|shrinking)', programs: 3 };
  const { newlyFailing, nowMatching } = await differential(corpus, {
    plant: planted('never-grows'),
    ratchet: [listed],
  });
  expect(newlyFailing).toContainEqual(expect.stringMatching(/^data: shrinking then growing gives zeros \(promise\)/));
  expect(newlyFailing).toContainEqual(expect.stringMatching(/^seed 1, program/));
  expect(nowMatching).toEqual(['data: a negative length (sync)']);
});

test('a side that crashes fails the gate and compares nothing', async () => {
  const outcome = differential({ matching: '^data: a negative' }, { plant: planted('crashes') });
  await expect(outcome).rejects.toThrow(/simulated side crashed, so nothing was compared[^]*planted crash/);
});
