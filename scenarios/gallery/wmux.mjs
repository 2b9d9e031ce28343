// https://github.com/openwong2kim/wmux/pull/667, on a program of our own.
// The old file is moved to a backup first. If a virus scanner then makes the second rename fail, there is no file at all.
import { readFileSync, renameSync, writeFileSync } from 'node:fs';

export default {
  fs: 'ntfs',
  faults: ['eio:call=rename:code=EPERM'],
  setup: ({ dir }) => writeFileSync(`${dir}/peers.json`, '["desk"]'),
  open: ({ dir }) => `${dir}/peers.json`,
  operations: [['desk', 'laptop']],
  apply(file, peers) {
    writeFileSync(`${file}.tmp`, JSON.stringify(peers));
    renameSync(file, `${file}.bak`);
    renameSync(`${file}.tmp`, file);
  },
  read: (file) => JSON.parse(readFileSync(file, 'utf8')),
};
