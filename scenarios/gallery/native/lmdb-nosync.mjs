// MDB_NOSYNC leaves out both flushes of a commit, so its meta page can reach the disk first. Needs cc and liblmdb-dev.
import { driven } from './drivers/driver.mjs';

export const expected = [
  { faults: ['kill'], budget: 30, verdict: 'pass' },
  { faults: ['power'], states: 20, verdict: 'fail', some: ['lost', 'unrecoverable'] },
];

export default driven('lmdb', ['a 100', 'b 100'], 'writemap,nosync');
