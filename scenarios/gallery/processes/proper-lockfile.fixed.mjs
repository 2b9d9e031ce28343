// Waiters go for the lock one at a time, under a second lock. That one can go stale too, if its holder dies in these few calls.
import lockfile from 'proper-lockfile';
import { PATIENTLY } from './locked.mjs';
import stale from './proper-lockfile.mjs';
import racing from './write-file-atomic.mjs';

export default {
  ...stale,
  async apply(file, key) {
    const leaveQueue = await lockfile.lock(`${file}.queue`, { ...PATIENTLY, realpath: false });
    const release = await lockfile.lock(file, PATIENTLY).finally(leaveQueue);
    try {
      racing.apply(file, key);
    } finally {
      await release();
    }
  },
};
