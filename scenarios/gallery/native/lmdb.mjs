// LMDB writes new pages, flushes them, and then writes one of its two meta pages. Needs cc and liblmdb-dev.
import { driven } from './drivers/driver.mjs';

export const expected = [{ faults: ['power', 'kill'], budget: 30, verdict: 'pass' }];

export default driven('lmdb', ['a 100', 'b 100']);
