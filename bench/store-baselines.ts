import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import { createRequire } from 'node:module';

/** Only the system calls that a one-edge delta cannot do without, with as many links and bytes, and no other work. */
export function bareCommitter(root: string): () => void {
  const write = (path: string, bytes: number): void => fs.writeFileSync(path, Buffer.alloc(bytes), { flush: true });
  const flush = (path: string): void => {
    const fd = fs.openSync(path, 'r');
    fs.fsyncSync(fd);
    fs.closeSync(fd);
  };
  const base = ['nodes', 'edges', 'receipts'];
  let files = base;
  let generation = 0;
  fs.mkdirSync(`${root}/0`, { recursive: true });
  for (const name of [...base, 'MANIFEST']) write(`${root}/0/${name}`, 1000);
  return () => {
    const [from, to] = [`${root}/${generation}`, `${root}/${++generation}`];
    const carried = files.length - base.length >= 32 ? files.slice(0, base.length + 2) : files;
    fs.mkdirSync(to);
    for (const name of carried) fs.linkSync(`${from}/${name}`, `${to}/${name}`);
    write(`${to}/run-${generation}`, 500);
    write(`${to}/MANIFEST`, 130 * (carried.length + 2));
    flush(to);
    flush(root);
    write(`${root}/CURRENT.next`, 120);
    fs.renameSync(`${root}/CURRENT.next`, `${root}/CURRENT`);
    flush(root);
    for (const name of [...files, 'MANIFEST']) fs.unlinkSync(`${from}/${name}`);
    fs.rmdirSync(from);
    files = [...carried, `run-${generation}`];
  };
}

/**
 * A durable one-row commit. It needs: npm ci --prefix test/subjects
 * A WAL grows until its first checkpoint. From then on it is overwritten in place, which is cheaper to flush.
 */
export function sqliteCommitter(path: string, mode: 'journal' | 'growing wal' | 'wal'): () => void {
  const Database = createRequire(new URL('../test/subjects/', import.meta.url))('better-sqlite3');
  const database = new Database(path);
  database.pragma(`journal_mode = ${mode === 'journal' ? 'delete' : 'wal'}`);
  database.pragma(`synchronous = ${mode === 'journal' ? 'extra' : 'full'}`);
  if (mode === 'growing wal') database.pragma('wal_autocheckpoint = 0');
  database.exec('create table edges (id text, source text, target text, weight real)');
  const insert = database.prepare('insert into edges values (?, ?, ?, ?)');
  return () => void insert.run(randomUUID(), randomUUID(), randomUUID(), Math.random());
}
