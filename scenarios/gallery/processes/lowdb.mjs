// Two programs on one lowdb file. Each reads it once and then writes its own copy, through the same temporary name.
import { writeFileSync } from 'node:fs';
import { JSONFilePreset } from 'lowdb/node';

export default {
  processes: 2,
  faults: ['none'],
  setup: ({ dir }) => writeFileSync(`${dir}/db.json`, '{}'),
  open: ({ dir }) => JSONFilePreset(`${dir}/db.json`, {}),
  operations: ['a', 'b'],
  apply: (db, key) => db.update((data) => (data[key] = true)),
  read: (db) => Object.keys(db.data).sort(),
};
