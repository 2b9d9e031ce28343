// LevelDB with sync writes. Its write buffer is small, so the third put starts a compaction. Needs cc and libleveldb-dev.
import { driven } from './drivers/driver.mjs';

export const expected = [
  { faults: ['kill'], budget: 30, verdict: 'pass' },
  { faults: ['power'], budget: 30, verdict: 'fail', some: ['lost'] },
];

export default driven('leveldb', ['a 40000', 'b 40000', 'c 40000']);
