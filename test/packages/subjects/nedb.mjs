import Datastore from '@seald-io/nedb';
import { store } from '../shapes.mjs';

export default store({
  async open(dir) {
    const db = new Datastore({ filename: `${dir}/db` });
    await db.loadDatabaseAsync();
    return db;
  },
  set: (db, _id, value) => db.updateAsync({ _id }, { _id, value }, { upsert: true }),
  get: async (db, _id) => (await db.findOneAsync({ _id }))?.value,
});
