import { readFile } from 'node:fs/promises';
import { describe, expect, test } from 'vitest';
import { app, checked, holdTwins } from './support.ts';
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

test('a recovery that could depart again is warned of, and one with a single call at a time is not', async () => {
  const warningsOf = async (scenario) => (await checked(scenario, 'kill')).warnings;
  const racing = RECOVERY_RACES['files that are loaded as their reads finish, under kill'].scenario(true);
  expect(await warningsOf(racing)).toEqual([expect.stringContaining('one departure')]);
  expect(await warningsOf(app(undefined, { read: ({ file }) => readFile(file, 'utf8') }))).toEqual([]);
});
