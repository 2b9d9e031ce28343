// The backup is a copy, so the old file keeps its name until the new one takes it. A retry alone only makes the loss rarer.
import { copyFileSync, renameSync, writeFileSync } from 'node:fs';
import reported from './wmux.mjs';

export default {
  ...reported,
  apply(file, peers) {
    writeFileSync(`${file}.tmp`, JSON.stringify(peers));
    copyFileSync(file, `${file}.bak`);
    renameSync(`${file}.tmp`, file);
  },
};
