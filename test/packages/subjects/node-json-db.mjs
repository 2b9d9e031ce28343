import { Config, JsonDB } from 'node-json-db';
import { store } from '../shapes.mjs';

export default store({
  open: (dir) => new JsonDB(new Config(`${dir}/db.json`)),
  set: (db, key, value) => db.push(`/${key}`, value),
  get: async (db, key) => (await db.getData('/'))[key],
});
