import { FlatCache } from 'flat-cache';
import { store } from '../shapes.mjs';

/** It tells of a failure only by an event. */
function orThrow(cache, work) {
  let failure;
  cache.once('error', (error) => (failure = error));
  work();
  if (failure) throw failure;
}

export default store({
  open(dir) {
    const cache = new FlatCache({ cacheDir: dir });
    orThrow(cache, () => cache.load());
    return cache;
  },
  set(cache, key, value) {
    cache.set(key, value);
    orThrow(cache, () => cache.save());
  },
  get: (cache, key) => cache.get(key),
});
