import fs from 'node:fs';
import { createRequire } from 'node:module';
import type { Client } from './main.ts';

const { PGlite } = createRequire(new URL('../subjects/', import.meta.url))('@electric-sql/pglite');

export const CLIENTS: Record<string, Client> = {
  async *PGlite(dir) {
    const first = await PGlite.create(`${dir}/pg`);
    await first.exec(`
      create table notes (id integer primary key, body text);
      insert into notes select n, repeat(md5(n::text), 20) from generate_series(1, 2000) n;
      delete from notes where id % 3 = 0;
    `);
    await first.exec('vacuum full notes');
    await first.exec('checkpoint');
    await first.close();
    const second = await PGlite.create(`${dir}/pg`);
    yield (await second.query("select count(*), md5(string_agg(body, '' order by id)) from notes")).rows;
    await second.close();
    yield fs
      .readdirSync(`${dir}/pg`, { recursive: true, encoding: 'utf8' })
      .filter((name) => fs.statSync(`${dir}/pg/${name}`).isFile())
      .sort();
  },
};
