// With MDB_WRITEMAP, LMDB makes the same changes by stores through its mapping. Needs cc and liblmdb-dev.
import { driven } from './drivers/driver.mjs';

export const expected = [{ faults: ['power', 'kill'], budget: 30, verdict: 'pass' }];

export default driven('lmdb', ['a 100', 'b 100'], 'writemap');
