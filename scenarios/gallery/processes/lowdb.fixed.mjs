// The same update under a lock, after reading the file again.
import { locked } from './locked.mjs';
import racing from './lowdb.mjs';

export default {
  ...racing,
  open: async ({ dir }) => ({ file: `${dir}/db.json`, db: await racing.open({ dir }) }),
  apply: ({ file, db }, key) =>
    locked(file, async () => {
      await db.read();
      await racing.apply(db, key);
    }),
  read: ({ db }) => racing.read(db),
};
