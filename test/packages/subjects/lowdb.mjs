import { Low } from 'lowdb';
import { JSONFile } from 'lowdb/node';
import { store } from '../shapes.mjs';

export default store({
  async open(dir) {
    const db = new Low(new JSONFile(`${dir}/db.json`), {});
    await db.read();
    return db;
  },
  set: (db, key, value) => db.update((data) => (data[key] = value)),
  get: (db, key) => db.data[key],
});
