import cacache from 'cacache';
import { store } from '../shapes.mjs';

export default store({
  open: (dir) => dir,
  set: (dir, key, value) => cacache.put(dir, key, value),
  async get(dir, key) {
    try {
      return String((await cacache.get(dir, key)).data);
    } catch (error) {
      // For a cache, an entry that fails its check is a miss.
      if (!['ENOENT', 'EINTEGRITY', 'EBADSIZE'].includes(error.code)) throw error;
    }
  },
});
