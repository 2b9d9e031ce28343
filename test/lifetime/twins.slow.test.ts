import { describe, expect, test } from 'vitest';
import { checked, holdTwins } from './support.ts';
import { RECOVERY_RACES } from './recovery-races.ts';
import * as subjects from './twins.ts';

const { EXPIRING, ...groups } = subjects;

describe.for(Object.entries({ ...groups, RECOVERY_RACES }))('%s', ([, twins]) => {
  test.for(Object.entries(twins))('%s is found, and its twin passes', holdTwins);
});

test.for(Object.entries(EXPIRING))('expiry by %s is no finding', async ([, scenario]) => {
  const { findings, unexplored } = await checked(scenario, 'kill');
  expect([findings, unexplored.map(({ code }) => code)]).toEqual([[], ['expiry']]);
});
