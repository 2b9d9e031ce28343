// Two runs of a tool each add a key to one file. Each write is whole, and the later one lacks the other's key.
import { readFileSync, writeFileSync } from 'node:fs';
import writeFileAtomic from 'write-file-atomic';

const load = (file) => JSON.parse(readFileSync(file, 'utf8'));

export default {
  processes: 2,
  faults: ['none'],
  setup: ({ dir }) => writeFileSync(`${dir}/config.json`, '{}'),
  open: ({ dir }) => `${dir}/config.json`,
  operations: ['a', 'b'],
  apply: (file, key) => writeFileAtomic.sync(file, JSON.stringify({ ...load(file), [key]: true })),
  read: (file) => Object.keys(load(file)).sort(),
};
