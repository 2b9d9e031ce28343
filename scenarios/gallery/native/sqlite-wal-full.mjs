// SQLite in WAL mode with synchronous=FULL flushes the log at each commit. Any finding here is a false alarm.
import { notes } from './sqlite-wal.mjs';

export const expected = [{ faults: ['power', 'kill'], verdict: 'pass' }];

export default notes('FULL');
