// SQLite in WAL mode. With synchronous=NORMAL a commit is not flushed, so a power cut can take it back, though only whole.
// Needs better-sqlite3.
import Database from 'better-sqlite3';

export const expected = [
  { faults: ['power'], verdict: 'fail', only: ['lost'] },
  { faults: ['power'], promise: 'atomic', verdict: 'pass' },
  { faults: ['kill'], verdict: 'pass' },
];

export function notes(synchronous) {
  function open({ dir }) {
    const db = new Database(`${dir}/db`);
    db.pragma('journal_mode = WAL');
    db.pragma(`synchronous = ${synchronous}`);
    return db;
  }

  return {
    native: true,
    // Small pages keep the unflushed log to a few sectors, each of which doubles the search.
    setup: ({ dir }) =>
      new Database(`${dir}/db`)
        .exec(
          'pragma page_size = 512; pragma journal_mode = WAL; create table notes (id integer primary key, body text)',
        )
        .close(),
    open,
    operations: [1, 2],
    apply: (db, id) => db.prepare('replace into notes values (?, ?)').run(id, 'x'.repeat(300)),
    read: (db) => [db.pragma('integrity_check'), db.prepare('select * from notes order by id').all()],
    close: (db) => db.close(),
  };
}

export default notes('NORMAL');
