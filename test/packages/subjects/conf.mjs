import Conf from 'conf';
import { store } from '../shapes.mjs';

export default store({
  open: (dir) => new Conf({ cwd: dir }),
  set: (db, key, value) => db.set(key, value),
  get: (db, key) => db.get(key),
});
