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

test('a recovery is warned of only if some order of its calls needs a second departure', async () => {
  const warningsOf = async (scenario) => (await checked(scenario, 'kill')).warnings;
  const racing = RECOVERY_RACES['files that are loaded as their reads finish, under kill'].scenario(true);
  const ofThree = await warningsOf({ ...racing, operations: ['a', 'b', 'c'] });
  expect(ofThree).toEqual([expect.stringContaining('one departure')]);
  expect(await warningsOf(racing)).toEqual([]);
  expect(await warningsOf(app(undefined, { read: ({ file }) => readFile(file, 'utf8') }))).toEqual([]);
});
