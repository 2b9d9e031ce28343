import { LocalStorage } from 'node-localstorage';
import { store } from '../shapes.mjs';

export default store({
  open: (dir) => new LocalStorage(dir),
  set: (db, key, value) => db.setItem(key, value),
  get: (db, key) => db.getItem(key),
});
