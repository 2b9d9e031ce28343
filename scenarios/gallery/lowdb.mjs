// https://github.com/typicode/lowdb/issues/549, on the real package.
// It renames a temporary file and flushes nothing, so the name can reach the disk before the bytes.
import { writeFileSync } from 'node:fs';
import { Low } from 'lowdb';
import { JSONFile } from 'lowdb/node';

export async function load(adapter) {
  const db = new Low(adapter, {});
  await db.read();
  return db;
}

export default {
  faults: ['power'],
  setup: ({ dir }) => writeFileSync(`${dir}/db.json`, '{ "title": "draft" }'),
  open: ({ dir }) => load(new JSONFile(`${dir}/db.json`)),
  operations: ['first', 'second'],
  apply: (db, title) => db.update((data) => (data.title = title)),
  read: (db) => db.data,
};
