// The same update under a lock, after reading the file again.
import { JSONFilePreset } from 'lowdb/node';
import { locked } from './locked.mjs';
import racing from './lowdb.mjs';

export default {
  ...racing,
  open: async ({ dir }) => ({ file: `${dir}/db.json`, db: await JSONFilePreset(`${dir}/db.json`, {}) }),
  apply: ({ file, db }, key) =>
    locked(file, async () => {
      await db.read();
      await racing.apply(db, key);
    }),
  read: ({ db }) => racing.read(db),
};
