import Configstore from 'configstore';
import { store } from '../shapes.mjs';

export default store({
  open: (dir) => new Configstore('app', undefined, { configPath: `${dir}/app.json` }),
  set: (db, key, value) => db.set(key, value),
  get: (db, key) => db.get(key),
});
