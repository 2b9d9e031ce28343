// Right and wrong ways for processes to share a list in one file. processes.test.ts says what each should come to.
import assert from 'node:assert';
import { generateKeyPairSync, randomUUID } from 'node:crypto';
import fs from 'node:fs';
import fsp from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';

const model = { initial: [], step: (items, item) => [...new Set([...items, item])].sort((a, b) => a.localeCompare(b)) };
const load = (dir) => JSON.parse(fs.readFileSync(`${dir}/list`, 'utf8'));
const sleepSync = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);

function flush(name) {
  const fd = fs.openSync(name, 'r');
  fs.fsyncSync(fd);
  fs.closeSync(fd);
}

function save(dir, items, temporary = `${dir}/list.${process.pid}`) {
  fs.writeFileSync(temporary, Buffer.from(JSON.stringify(items)), { flush: true });
  fs.renameSync(temporary, `${dir}/list`);
  flush(dir);
}

const add = (dir, item) => save(dir, model.step(load(dir), item));

/** Whether the call worked. Any error but this one is passed on. */
function unless(code, call) {
  try {
    call();
    return true;
  } catch (error) {
    if (error.code !== code) throw error;
    return false;
  }
}

const isAlive = (pid) => unless('ESRCH', () => process.kill(pid, 0));
const tryLock = (dir, name = 'lock') => unless('EEXIST', () => fs.mkdirSync(`${dir}/${name}`));
const unlock = (dir, name = 'lock') => fs.rmdirSync(`${dir}/${name}`);

const base = {
  processes: 2,
  setup: ({ dir }) => fs.writeFileSync(`${dir}/list`, '[]'),
  open: ({ dir }) => dir,
  operations: ['a', 'b'],
  read: load,
  model,
};

const under = (lock, release = unlock) => ({
  ...base,
  apply(dir, item) {
    const held = lock(dir);
    add(dir, item);
    release(dir, held);
  },
});

/** Only the second process handles a signal. It gets the list as it was when it opened. */
const quitting = (handle) => ({
  ...base,
  operations: ['a'],
  open({ dir }) {
    const items = load(dir);
    if (process.pid % 2000 > 1000) process.on('SIGTERM', () => (handle(dir, items), process.exit()));
    return dir;
  },
  apply: add,
});

/** After a restart, a stranger may have the pid. */
const isHeld = (lock) => isAlive(Number(fs.readlinkSync(lock))) && Date.now() - fs.lstatSync(lock).mtimeMs < 30_000;

/** Takes the next of a series of locks, once the last is released or its holder is dead. None is ever removed. */
function takeNext(dir) {
  for (;;) {
    const count = fs.readdirSync(dir).filter((name) => /^lock\d+$/.test(name)).length;
    const last = `${dir}/lock${count - 1}`;
    if (count > 0 && !fs.existsSync(`${last}.over`) && isHeld(last)) sleepSync(50);
    else if (unless('EEXIST', () => fs.symlinkSync(String(process.pid), `${dir}/lock${count}`))) return count;
  }
}

const versionsIn = (dir) => fs.readdirSync(dir).filter((name) => /^\d+$/.test(name)).length;
const loadLatest = (dir, count = versionsIn(dir)) => JSON.parse(fs.readFileSync(`${dir}/${count - 1}`, 'utf8'));

const versioned = (publish) => ({
  ...base,
  setup: ({ dir }) => fs.writeFileSync(`${dir}/0`, '[]'),
  apply(dir, item) {
    const temporary = `${dir}/new.${process.pid}.${item}`;
    for (let isDone = false; !isDone; fs.rmSync(temporary, { force: true })) {
      const count = versionsIn(dir);
      flush(dir);
      fs.writeFileSync(temporary, Buffer.from(JSON.stringify(model.step(loadLatest(dir, count), item))), {
        flush: true,
      });
      isDone = publish(temporary, `${dir}/${count}`);
    }
    flush(dir);
  },
  read: (dir) => loadLatest(dir),
});

const cached = (refresh) => ({
  ...base,
  open({ dir }) {
    const store = { dir, items: load(dir) };
    refresh?.(store);
    return store;
  },
  async apply(store, item) {
    while (!tryLock(store.dir)) await sleep(4000);
    // Time for the watcher to hear of the last holder's change.
    await sleep(1500);
    save(store.dir, (store.items = model.step(store.items, item)));
    unlock(store.dir);
  },
  read: ({ items }) => items,
});

/** The second operation waits for the file that the first makes. */
const waiting = (order) => ({
  ...base,
  async apply(dir, item) {
    if (item === 'a') return fs.mkdirSync(`${dir}/ready`);
    if (order === 'look first' && fs.existsSync(`${dir}/ready`)) return;
    await new Promise((resolve) => {
      fs.watch(dir, resolve);
      if (order === 'watch first' && fs.existsSync(`${dir}/ready`)) resolve();
    });
  },
  read: (dir) => fs.existsSync(`${dir}/ready`),
  model: { initial: false, step: (isReady, item) => isReady || item === 'a' },
});

/** Each process keeps its items until it closes. */
const buffering = (saved) => ({
  ...base,
  open: ({ dir }) => ({ dir, items: [] }),
  apply: ({ items }, item) => items.push(item),
  durable: () => false,
  read: ({ dir, items }) =>
    [...fs.readdirSync(dir).filter((name) => name !== 'list'), ...items].sort((a, b) => a.localeCompare(b)),
  close: ({ dir, items }) => saved(items).forEach((item) => fs.mkdirSync(`${dir}/${item}`)),
  operations: ['a', 'b', 'c'],
});

export default {
  buffering: buffering((items) => items),
  bufferingBackwards: buffering((items) => items.toReversed()),
  watchFirst: waiting('watch first'),
  lookFirst: waiting('look first'),
  unlocked: { ...base, apply: add },
  learned: { ...base, apply: add, model: undefined },
  sameTemporary: {
    ...base,
    apply: (dir, item) => save(dir, [item, item], `${dir}/new`),
    operations: ['a', 'bbb'],
    model: undefined,
  },
  ownTemporary: { ...base, apply: (dir, item) => save(dir, [item, item]), operations: ['a', 'bbb'], model: undefined },
  mkdirLock: under((dir) => {
    while (!tryLock(dir)) sleepSync(10);
  }),
  spinLock: under((dir) => {
    for (;;) {
      try {
        return fs.mkdirSync(`${dir}/lock`);
      } catch {}
    }
  }),
  checkedLock: under(
    (dir) => {
      while (fs.existsSync(`${dir}/lock`)) sleepSync(10);
      fs.writeFileSync(`${dir}/lock`, '');
    },
    (dir) => fs.rmSync(`${dir}/lock`, { force: true }),
  ),
  impatientLock: under(
    (dir) => {
      for (let tries = 0; tries < 30 && !tryLock(dir); tries++) sleepSync(20);
    },
    (dir) => fs.rmSync(`${dir}/lock`, { force: true, recursive: true }),
  ),
  asyncLock: {
    ...base,
    async apply(dir, item) {
      let lock;
      while (!(lock = await fsp.open(`${dir}/lock`, 'wx').catch(() => undefined))) await sleep(25);
      const items = JSON.parse(await fsp.readFile(`${dir}/list`, 'utf8'));
      await fsp.writeFile(`${dir}/list`, JSON.stringify(model.step(items, item)));
      await lock.close();
      await fsp.unlink(`${dir}/lock`);
    },
  },
  twoLocks: {
    ...base,
    apply(dir, item) {
      const names = item === 'a' ? ['x', 'y'] : ['y', 'x'];
      for (const name of names) while (!tryLock(dir, name)) sleepSync(500);
      add(dir, item);
      for (const name of names) unlock(dir, name);
    },
  },
  /** A waiter reads the pid of a holder that then exits, and removes the lock of the next one. */
  pidLock: {
    ...under(
      (dir) => {
        while (!unless('EEXIST', () => fs.symlinkSync(String(process.pid), `${dir}/lock`))) {
          unless('ENOENT', () =>
            isAlive(Number(fs.readlinkSync(`${dir}/lock`))) ? sleepSync(50) : fs.unlinkSync(`${dir}/lock`),
          );
        }
      },
      (dir) => fs.rmSync(`${dir}/lock`, { force: true }),
    ),
    processes: 3,
    operations: ['a', 'b', 'c'],
  },
  seriesOfLocks: under(takeNext, (dir, held) => fs.mkdirSync(`${dir}/lock${held}.over`)),
  /** Only `open` removes the lock of a dead process. */
  clearedAtOpen: {
    ...under(
      (dir) => {
        while (!unless('EEXIST', () => fs.symlinkSync(String(process.pid), `${dir}/lock`))) sleepSync(500);
      },
      (dir) => fs.unlinkSync(`${dir}/lock`),
    ),
    open({ dir }) {
      unless('ENOENT', () => isAlive(Number(fs.readlinkSync(`${dir}/lock`))) || fs.unlinkSync(`${dir}/lock`));
      return dir;
    },
  },
  swapByLink: versioned((from, to) => unless('EEXIST', () => fs.linkSync(from, to))),
  swapByRename: versioned((from, to) => !fs.existsSync(to) && unless('EEXIST', () => fs.renameSync(from, to))),
  staleCache: cached(),
  watchedCache: cached((store) => fs.watch(store.dir, (_, name) => name === 'list' && (store.items = load(store.dir)))),
  singleInstance: {
    ...base,
    open({ dir }) {
      fs.mkdirSync(`${dir}/lock`);
      return { dir, items: load(dir) };
    },
    apply: (store, item) => save(store.dir, (store.items = model.step(store.items, item))),
    read: ({ items }) => items,
    close: ({ dir }) => unlock(dir),
  },
  /** The second process registers under its pid, and none starts while that seems to live. */
  registered: {
    ...base,
    operations: ['a'],
    open({ dir }) {
      if (fs.readdirSync(dir).some((name) => /^\d+$/.test(name) && isAlive(Number(name)))) throw new Error('in use');
      if (process.pid % 2000 > 1000) fs.mkdirSync(`${dir}/${process.pid}`);
      return dir;
    },
    apply: add,
    close: (dir) => fs.rmSync(`${dir}/${process.pid}`, { recursive: true, force: true }),
  },
  /** Each line of the log names its writer. */
  signedLog: {
    ...base,
    open: ({ dir }) => ({ file: `${dir}/list`, writer: randomUUID() }),
    apply: ({ file, writer }, item) => fs.appendFileSync(file, `\n${process.pid} ${writer} ${item}`),
    read: ({ file }) => fs.readFileSync(file, 'utf8'),
    model: undefined,
  },
  /** On Linux, a process hears of it when the other's fsync has lost its bytes. */
  sharedLog: {
    ...base,
    setup: ({ dir }) => fs.writeFileSync(`${dir}/list`, ''),
    apply: (dir, item) => fs.appendFileSync(`${dir}/list`, Buffer.from(item), { flush: true }),
    read: (dir) => (fs.readFileSync(`${dir}/list`, 'latin1').match(/[ab]/g) ?? []).sort((a, b) => a.localeCompare(b)),
  },
  /** The keys are truly random, so two lives stray from the cache at once. The third is never in it. */
  straying: {
    ...base,
    processes: 3,
    operations: ['a', 'b', 'c'],
    open({ dir }) {
      const key = () => generateKeyPairSync('ed25519').publicKey.export({ type: 'spki', format: 'pem' });
      if (process.pid % 10_000 < 2000) fs.writeFileSync(`${dir}/key${process.pid}`, key());
      else assert.equal(fs.statSync(`${dir}/list`).nlink, 1);
      return dir;
    },
    apply: (dir, item) => fs.appendFileSync(`${dir}/list`, item),
    read: (dir) => (fs.readFileSync(`${dir}/list`, 'latin1').match(/[a-c]/g) ?? []).sort((a, b) => a.localeCompare(b)),
  },
  savesOnSignal: quitting((dir, items) => save(dir, items)),
  exitsOnSignal: quitting(() => {}),
  /** It is killed inside a loop that catches every error. */
  stubborn: {
    ...base,
    apply(dir, item) {
      for (;;) {
        try {
          fs.mkdirSync(`${dir}/${item}`, { recursive: true });
          process.kill(process.pid + (item === 'a' ? 1000 : -1000), 0);
        } catch (error) {
          if (error.code !== 'ESRCH') continue;
        }
        return;
      }
    },
    read: (dir) => fs.readdirSync(dir).filter((name) => name !== 'list'),
  },
  /** Each process has modules and globals of its own, and gets operations that no message could carry. */
  apart: {
    ...base,
    open({ dir }) {
      if (globalThis.isOpen) fs.writeFileSync(`${dir}/shared`, '');
      globalThis.isOpen = true;
      return dir;
    },
    operations: [{ name: () => 'a' }, { name: Buffer.from('b') }],
    apply: (dir, { name }) => fs.mkdirSync(`${dir}/${Buffer.isBuffer(name) ? name.toString() : name()}`),
    read: (dir) => fs.readdirSync(dir),
    model: undefined,
  },
};
