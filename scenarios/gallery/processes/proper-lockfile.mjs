// A lock whose holder died long ago. Two waiters both find it stale, and the slower one removes the faster one's new lock.
import { mkdirSync, utimesSync } from 'node:fs';
import locking from './write-file-atomic.fixed.mjs';

export default {
  ...locking,
  setup({ dir }) {
    locking.setup({ dir });
    mkdirSync(`${dir}/config.json.lock`);
    utimesSync(`${dir}/config.json.lock`, 0, 0);
  },
};
