import { expect } from 'vitest';
import { check } from '../../../index.ts';
import { designsFor, type Design } from './designs.ts';
import { TooMany, verdictOn, type Verdict } from './reference.ts';
import { scenarioOf } from './scenario.ts';

async function checked(design: Design): Promise<string> {
  // One that exits before any save has written nothing by its first failure, and would be refused for that.
  const first = !design.closeExits;
  try {
    const options = { faults: design.faults, depth: 1, first, budget: 3600, out: false } as const;
    const { verdict, exhaustive } = await check(scenarioOf(design), options);
    return verdict === 'pass' && !exhaustive ? 'a pass that is not exhaustive' : verdict;
  } catch (error) {
    if (!/with no fault/i.test(error.message)) throw error;
    return 'refused';
  }
}

/** Holds `check` against the reference on random designs, and gives their verdicts. The few that are too large are left out. */
export async function checkEqualsReference(seed: number, count: number): Promise<Verdict[]> {
  const verdicts: Verdict[] = [];
  for (const [place, design] of designsFor(seed, count).entries()) {
    try {
      verdicts.push(verdictOn(design));
    } catch (error) {
      if (error instanceof TooMany) continue;
      throw error;
    }
    expect(await checked(design), `design ${place} of seed ${seed}: ${JSON.stringify(design)}`).toBe(verdicts.at(-1));
  }
  return verdicts;
}
