import { once } from 'node:events';
import fs from 'node:fs';
import { text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { setTimeout } from 'node:timers/promises';
import { promisify } from 'node:util';
import Datastore from '@seald-io/nedb';
import fse from 'fs-extra';
import { glob, globSync } from 'glob';
import gracefulFs from 'graceful-fs';
import { Low, LowSync } from 'lowdb';
import { JSONFile, JSONFileSync } from 'lowdb/node';
import { LocalStorage } from 'node-localstorage';
import persist from 'node-persist';
import lockfile from 'proper-lockfile';
import { rimraf } from 'rimraf';
import * as tar from 'tar';
import writeFileAtomic from 'write-file-atomic';
import type { Client } from './main.ts';

const codeOf = (promise: Promise<unknown>) =>
  promise.then(
    () => 'done',
    (error) => error.code ?? error.message,
  );

export const CLIENTS: Record<string, Client> = {
  async *'fs-extra'(dir) {
    await fse.outputJson(`${dir}/a/b/data.json`, { kept: true }, { spaces: 2 });
    await fse.copy(`${dir}/d`, `${dir}/a/copy`);
    fs.utimesSync(`${dir}/d/x`, 10, 20);
    fse.copySync(`${dir}/d/x`, `${dir}/a/timed`, { preserveTimestamps: true });
    yield codeOf(fse.move(`${dir}/f`, `${dir}/g`));
    await fse.move(`${dir}/a/b/data.json`, `${dir}/g`, { overwrite: true });
    fse.moveSync(`${dir}/a/copy`, `${dir}/e/moved`);
    await fse.ensureSymlink(`${dir}/f`, `${dir}/links/soft`);
    await fse.ensureLink(`${dir}/f`, `${dir}/links/hard`);
    await fse.ensureFile(`${dir}/made/empty`);
    await fse.emptyDir(`${dir}/d`);
    await fse.remove(`${dir}/e/moved/sub`);
    yield [await fse.readJson(`${dir}/g`), await fse.pathExists(`${dir}/dangling`)];
  },

  async *'graceful-fs'(dir) {
    const names = Array.from({ length: 40 }, (_, n) => `${dir}/e/${n}`);
    await Promise.all(names.map((name, n) => promisify(gracefulFs.writeFile)(name, `file ${n}`)));
    yield Promise.all(names.map((name) => promisify(gracefulFs.readFile)(name, 'utf8')));
    await pipeline(gracefulFs.createReadStream(`${dir}/f`), gracefulFs.createWriteStream(`${dir}/piped`));
    await promisify(gracefulFs.rename)(`${dir}/piped`, `${dir}/g`);
    yield promisify(gracefulFs.readdir)(`${dir}/e`);
    yield [
      gracefulFs.statSync(`${dir}/g`),
      (await once(gracefulFs.createReadStream(`${dir}/missing`), 'error'))[0].code,
    ];
    yield text(gracefulFs.createReadStream(`${dir}/g`, { start: 6 }));
  },

  async *tar(dir) {
    const members = ['d', 'f', 'g', 'hard', 'lf'];
    fs.writeFileSync(`${dir}/d/large`, 'large '.repeat(50_000));
    fs.chmodSync(`${dir}/f`, 0o750);
    await tar.create({ cwd: dir, file: `${dir}/all.tgz`, gzip: true, mtime: new Date(5000) }, members);
    tar.create({ cwd: dir, file: `${dir}/all.tar`, sync: true, mtime: new Date(7000) }, ['d/sub', 'g', 'hard']);
    tar.replace({ cwd: dir, file: `${dir}/all.tar`, sync: true, mtime: new Date(9000) }, ['f']);
    const listed: string[] = [];
    await tar.list({
      file: `${dir}/all.tar`,
      onReadEntry: (entry) => listed.push(`${entry.path} ${entry.type} ${entry.size}`),
    });
    yield listed;
    fs.mkdirSync(`${dir}/second`);
    await tar.extract({ cwd: `${dir}/e`, file: `${dir}/all.tgz` });
    tar.extract({ cwd: `${dir}/second`, file: `${dir}/all.tar`, sync: true });
    // The archives hold access times.
    for (const archive of ['all.tgz', 'all.tar']) fs.unlinkSync(`${dir}/${archive}`);
  },

  async *glob(dir) {
    yield (await glob('**', { cwd: dir, mark: true })).sort();
    yield globSync('**/{x,y}', { cwd: dir, follow: true, absolute: true }).sort();
    yield (await glob(`${dir}/l*`, { realpath: true })).sort();
    yield globSync('*', { cwd: dir, withFileTypes: true, stat: true })
      .filter((path) => path.isFile())
      .map((path) => `${path.name} ${path.size} ${path.nlink}`)
      .sort();
  },

  async *rimraf(dir) {
    for (const copy of ['a', 'b', 'c']) fs.cpSync(`${dir}/d`, `${dir}/e/${copy}`, { recursive: true });
    yield rimraf(`${dir}/e/a`);
    yield rimraf.manualSync(`${dir}/e/b`);
    // By default it moves files to the system's temporary folder, which is another filesystem.
    yield rimraf.moveRemove(`${dir}/e/c`, { tmp: dir });
    yield rimraf(`${dir}/l*`, { glob: true });
    yield rimraf(`${dir}/d`, { filter: (path) => !path.endsWith('/y') });
  },

  async *'proper-lockfile'(dir) {
    const release = await lockfile.lock(`${dir}/lf`);
    yield [await lockfile.check(`${dir}/f`), await codeOf(lockfile.lock(`${dir}/f`)), fs.existsSync(`${dir}/f.lock`)];
    const waiting = lockfile.lock(`${dir}/f`, { retries: { retries: 50, minTimeout: 5, maxTimeout: 10 } });
    await setTimeout(10);
    await release();
    await (
      await waiting
    )();
    fs.mkdirSync(`${dir}/g.lock`);
    fs.utimesSync(`${dir}/g.lock`, 1, 1);
    lockfile.lockSync(`${dir}/g`)();
    const releaseDir = await lockfile.lock(dir);
    yield [lockfile.checkSync(dir), await releaseDir(), await lockfile.check(`${dir}/g`)];
  },

  async *nedb(dir) {
    const first = new Datastore({ filename: `${dir}/db/notes` });
    await first.loadDatabaseAsync();
    await first.insertAsync(Array.from({ length: 50 }, (_, n) => ({ _id: `id${n}`, n })));
    await first.updateAsync({ n: { $lt: 10 } }, { $set: { small: true } }, { multi: true });
    await first.removeAsync({ n: { $gte: 20 } }, { multi: true });
    await first.compactDatafileAsync();
    await first.insertAsync({ _id: 'last', n: 99 });
    const second = new Datastore({ filename: `${dir}/db/notes` });
    await second.loadDatabaseAsync();
    yield second.findAsync({}).sort({ n: 1 });
  },

  async *'write-file-atomic'(dir) {
    fs.chmodSync(`${dir}/f`, 0o600);
    await Promise.all(['one', 'two', 'three'].map((word) => writeFileAtomic(`${dir}/lf`, word)));
    writeFileAtomic.sync(`${dir}/g`, Buffer.from('replaced'));
    yield codeOf(writeFileAtomic(`${dir}/missing/x`, ''));
  },

  async *lowdb(dir) {
    const db = new Low(new JSONFile(`${dir}/db.json`), { posts: [] });
    await Promise.all([1, 2, 3].map((id) => db.update(({ posts }) => posts.push(id))));
    const again = new LowSync(new JSONFileSync(`${dir}/db.json`), { posts: [] });
    again.read();
    again.update(({ posts }) => posts.push(4));
    yield fs.readFileSync(`${dir}/db.json`, 'utf8');
  },

  async *'node-localstorage'(dir) {
    const storage = new LocalStorage(`${dir}/local`);
    for (const key of ['a', 'b/c', 'é']) storage.setItem(key, `value of ${key}`);
    storage.removeItem('a');
    yield [storage.length, storage.getItem('b/c')];
  },

  async *'node-persist'(dir) {
    const storage = persist.create({ dir: `${dir}/persist`, writeQueueIntervalMs: 5 });
    await storage.init();
    await Promise.all([storage.setItem('a', { n: 1 }), storage.setItem('b', [2])]);
    await storage.removeItem('a');
    yield storage.values();
    storage.stopWriteQueueInterval();
  },
};
