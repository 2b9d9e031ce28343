// https://github.com/seald/nedb/issues/28, on the real package.
// The report: the disk fills, the program runs on, and data is missing at the next start. In this version a failed
// compaction leaves the old file whole. What loses data is half an appended line, which spoils the line after it.
import Datastore from '@seald-io/nedb';

async function open({ dir }) {
  const db = new Datastore({ filename: `${dir}/notes.db` });
  await db.loadDatabaseAsync();
  return db;
}

export default {
  faults: ['enospc'],
  // With fewer documents, one spoiled line passes the 10% of damage at which nedb refuses to load at all.
  setup: async (environment) => (await open(environment)).insertAsync(Array.from({ length: 20 }, () => ({}))),
  open,
  operations: ['first', 'second'],
  apply: (db, title) => db.insertAsync({ title, text: 'x'.repeat(5000) }),
  read: (db) =>
    db
      .getAllData()
      .flatMap(({ title }) => title ?? [])
      .sort(),
};
