// https://github.com/npm/write-file-atomic/issues/64, on the real package.
// The file is flushed and the rename is not, so a power cut can bring the old file back.
import { readFileSync, writeFileSync } from 'node:fs';
import writeFileAtomic from 'write-file-atomic';

export default {
  faults: ['power'],
  setup: ({ dir }) => writeFileSync(`${dir}/settings.json`, '"light"'),
  open: ({ dir }) => `${dir}/settings.json`,
  operations: ['dark', 'sepia'],
  apply: (file, theme) => writeFileAtomic(file, JSON.stringify(theme)),
  read: (file) => JSON.parse(readFileSync(file, 'utf8')),
};
