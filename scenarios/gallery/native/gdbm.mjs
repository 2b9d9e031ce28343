// GDBM changes its file in place, through a mapping, and here gdbm_sync follows each store. Needs cc and libgdbm-dev.
import { driven } from './drivers/driver.mjs';

export const expected = [{ faults: ['power'], budget: 20, verdict: 'fail', some: ['unrecoverable'] }];

export default driven('gdbm', ['a 100', 'b 5000']);
