import { promisify } from 'node:util';
import Loki from 'lokijs';
import { store } from '../shapes.mjs';

export default store({
  async open(dir) {
    const db = new Loki(`${dir}/db.json`);
    await promisify(db.loadDatabase).call(db, {});
    return { db, rows: db.getCollection('rows') ?? db.addCollection('rows') };
  },
  set({ db, rows }, key, value) {
    rows.findAndRemove({ key });
    rows.insert({ key, value });
    return promisify(db.saveDatabase).call(db);
  },
  get: ({ rows }, key) => rows.findOne({ key })?.value,
});
