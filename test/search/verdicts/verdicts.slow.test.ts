import { expect, test } from 'vitest';
import { checkEqualsReference } from './check-equals-reference.ts';

// The nightly run raises these.
const count = 10 * Number(process.env.POWERCUT_SWEEP ?? 1);
const seed = Number(process.env.POWERCUT_SEED ?? 2);

test('check gives the verdict of a brute force on random designs', { timeout: 10_000 * count }, async () => {
  const verdicts = await checkEqualsReference(seed, count);
  for (const wanted of ['pass', 'fail'])
    expect(verdicts.filter((verdict) => verdict === wanted).length).toBeGreaterThanOrEqual(count / 5);
});
