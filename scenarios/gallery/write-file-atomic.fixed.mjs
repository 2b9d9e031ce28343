// The same call, and then a flush of the directory.
import { dirname } from 'node:path';
import { flush } from './durable.mjs';
import reported from './write-file-atomic.mjs';

export default {
  ...reported,
  async apply(file, theme) {
    await reported.apply(file, theme);
    await flush(dirname(file));
  },
};
