// Two programs on one lowdb file. Each reads it once and then writes its own copy, through the same temporary name.
import { writeFileSync } from 'node:fs';
import { JSONFile } from 'lowdb/node';
import { load } from '../lowdb.mjs';

export default {
  processes: 2,
  faults: ['none'],
  setup: ({ dir }) => writeFileSync(`${dir}/db.json`, '{}'),
  // Not JSONFilePreset, which keeps to memory when NODE_ENV is "test".
  open: ({ dir }) => load(new JSONFile(`${dir}/db.json`)),
  operations: ['a', 'b'],
  apply: (db, key) => db.update((data) => (data[key] = true)),
  read: (db) => Object.keys(db.data).sort(),
};
