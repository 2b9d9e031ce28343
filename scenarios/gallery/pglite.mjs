// https://github.com/aws-devtools-labs/aws-blocks/pull/128, on the real PGlite.
// The first start writes a thousand files. Stopped among them, it can leave a folder that no later start accepts.
import { PGlite } from '@electric-sql/pglite';

export default {
  // A start takes seconds, so the kill is aimed: right after the file that marks a folder as a database.
  faults: ['kill:call=create:path=**/PG_VERSION'],
  budget: 300,
  open: ({ dir }) => PGlite.create(`${dir}/data`),
  operations: ['create table if not exists notes (text text)'],
  apply: (db, sql) => db.exec(sql),
  read: async (db) => (await db.query(`select tablename from pg_tables where schemaname = 'public'`)).rows,
  close: (db) => db.close(),
};
