// The change in Node-RED 1.0: write a temporary file and rename it. That survives a kill; node-red-rename.mjs cuts the power.
import { rename, writeFile } from 'node:fs/promises';
import reported from './node-red-in-place.mjs';

export default {
  ...reported,
  async apply(file, context) {
    const temporary = `${file}.${Date.now()}.tmp`;
    await writeFile(temporary, JSON.stringify(context));
    await rename(temporary, file);
  },
};
