import { expect, test } from 'vitest';
import { holdAgainstEnumerator, holdAgainstEveryMove, withPrograms } from './reduced-equals-brute-force.ts';

test('skipping orders that commute loses no state and invents none', () =>
  withPrograms(async (harness) => {
    let disks = 0;
    for (let seed = 1; seed <= 6; seed++)
      disks += await holdAgainstEnumerator(harness, seed, { processes: 2, programs: 2, calls: 4 });
    disks += await holdAgainstEnumerator(harness, 7, { processes: 3, programs: 3, calls: 2 });
    expect(disks).toBeGreaterThan(10);

    const { reduced, unreduced, wrong } = await holdAgainstEveryMove(
      harness,
      1,
      { processes: 2, programs: 2, calls: 2 },
      ['power'],
    );
    expect(reduced).toBeLessThan(unreduced);
    expect(wrong).toBeGreaterThan(0);
  }));
