import { describe, test } from 'vitest';
import { holdTwins } from './support.ts';
import * as groups from './twins.ts';

describe.for(Object.entries(groups))('%s', ([, twins]) => {
  test.for(Object.entries(twins))('%s is found, and its twin passes', holdTwins);
});
