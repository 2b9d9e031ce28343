import Store from 'electron-store';
import { store } from '../shapes.mjs';

export default store({
  open: (dir) => new Store({ cwd: dir }),
  set: (db, key, value) => db.set(key, value),
  get: (db, key) => db.get(key),
});
