import persist from 'node-persist';
import { store } from '../shapes.mjs';

export default store({
  async open(dir) {
    // Its sweep for expired keys can read a file that is being written, and so end the process with no fault at all.
    const db = persist.create({ dir, expiredInterval: 0 });
    await db.init();
    return db;
  },
  set: (db, key, value) => db.setItem(key, value),
  get: (db, key) => db.getItem(key),
});
