// Mistakes that need more than a crash to show, by what they need.
import fs from 'node:fs';
import http from 'node:http';
import net from 'node:net';
import os from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { flush } from '../search/subjects.ts';
import { app, load, overwrite, replace, replaceLater, unsaved, type Twins } from './support.ts';

const HOUR = 3_600_000;
const saveBy = (isFixed: boolean) => (isFixed ? replace : overwrite);
const model = { initial: ['old'], step: (items, item) => [...items, item] };

export const ORDERS: Record<string, Twins> = {
  'two renames that are started together': {
    faults: 'kill',
    gives: ['unrecoverable'],
    scenario: (isFixed) => ({
      setup: ({ dir }) => [overwrite(`${dir}/v0`, 'zero'), overwrite(`${dir}/current`, 'v0')],
      open: ({ dir }) => dir,
      operations: ['one'],
      async apply(dir, text) {
        overwrite(`${dir}/data`, text);
        overwrite(`${dir}/pointer`, 'v1');
        const data = fs.promises.rename(`${dir}/data`, `${dir}/v1`);
        if (isFixed) await data;
        await Promise.all([data, fs.promises.rename(`${dir}/pointer`, `${dir}/current`)]);
      },
      read: (dir) => load(`${dir}/${load(`${dir}/current`)}`),
    }),
  },
  'a writer that joins a save which has taken its snapshot': {
    faults: 'none',
    gives: ['lost'],
    scenario: (isFixed) =>
      app(undefined, {
        concurrency: 2,
        apply(opened, item) {
          opened.items.push(item);
          const save = () => replaceLater(opened.file, opened.items);
          if (isFixed) return (opened.saving = Promise.resolve(opened.saving).then(save));
          return (opened.saving ??= sleep(5)
            .then(save)
            .finally(() => (opened.saving = undefined)));
        },
      }),
  },
  'a rename that overtakes a synchronous flush': {
    faults: 'power',
    gives: ['unrecoverable'],
    scenario: (isFixed) =>
      app(undefined, {
        operations: ['a'],
        async apply({ dir, file, items }, item) {
          items.push(item);
          const fd = fs.openSync(`${dir}/next`, 'w');
          fs.writeSync(fd, JSON.stringify(items));
          if (isFixed) fs.fsyncSync(fd);
          const renamed = fs.promises.rename(`${dir}/next`, file);
          fs.fsyncSync(fd);
          await renamed;
          flush(dir);
        },
      }),
  },
  'appends that nobody awaits': {
    faults: 'none',
    gives: ['partial'],
    scenario: (isFixed) => ({
      ...unsaved,
      setup: ({ dir }) => fs.writeFileSync(`${dir}/log`, ''),
      open: ({ dir }) => ({ file: `${dir}/log`, text: fs.readFileSync(`${dir}/log`, 'utf8') }),
      operations: ['a', 'b'],
      apply(log, letter) {
        const append = () => fs.promises.appendFile(log.file, letter);
        log.text += letter;
        log.last = isFixed && log.last ? log.last.then(append) : append();
      },
      read: ({ text }) => text,
    }),
  },
};

const counting = (nth: number, arm: (tick, app) => unknown): Twins => ({
  faults: 'kill',
  gives: ['unrecoverable'],
  scenario: (isFixed) =>
    app(
      (it) => {
        let ticks = 0;
        arm(() => ++ticks % nth === 0 && saveBy(isFixed)(it.file, it.items), it);
      },
      { operations: ['a'] },
    ),
});

export const TIMERS: Record<string, Twins> = {
  'a daily rewrite in place': {
    faults: 'kill',
    gives: ['unrecoverable'],
    scenario: (isFixed) => app(({ file, items }) => setInterval(saveBy(isFixed), 24 * HOUR, file, items).unref()),
  },
  'a timer that another one sets': {
    faults: 'kill',
    gives: ['unrecoverable'],
    scenario: (isFixed) =>
      app(async ({ file, items }) => {
        await sleep(HOUR, undefined, { ref: false });
        setTimeout(saveBy(isFixed), HOUR, file, items).unref();
      }),
  },
  'a quick timer that looks whether an hour has passed': {
    faults: 'kill',
    gives: ['unrecoverable'],
    scenario: (isFixed) =>
      app(
        (it) => {
          const due = Date.now() + HOUR;
          it.timer = setInterval(() => Date.now() > due && saveBy(isFixed)(it.file, it.items), 1000);
        },
        { operations: ['a'], close: ({ timer }) => clearInterval(timer) },
      ),
  },
  'a rewrite at every 300th firing of a timer that also reads the clock': counting(300, (tick) =>
    setInterval(() => tick(Date.now()), 1000).unref(),
  ),
  'a rewrite at the 60th firing of a timer that sets itself again': counting(60, (tick) => {
    const again = () => setTimeout(() => [tick(), again()], 60_000).unref();
    setTimeout(again, 5000).unref();
  }),
  'a rewrite at every 10th firing of a timer that always writes': counting(10, (tick, { dir }) =>
    setInterval(() => [fs.utimesSync(dir, 1, 1), tick()], 5000).unref(),
  ),
  'a rewrite at the 20th firing of a timer that saves another file at each': counting(20, (tick, { dir }) =>
    setInterval(() => [overwrite(`${dir}/pulse`, 1), tick()], 5000).unref(),
  ),
  'a rewrite after a week, by the slower of two timers that one line sets': counting(168, (tick) => {
    for (const delay of [100, HOUR]) setInterval(() => delay === HOUR && tick(), delay).unref();
  }),
  'a rewrite after 100 firings with unsaved changes, which the last operation saves': {
    faults: 'kill',
    gives: ['unrecoverable'],
    scenario: (isFixed) =>
      app(
        (it) => setInterval(() => it.isDirty && ++it.ticks === 100 && saveBy(isFixed)(it.file, it.items), 1000).unref(),
        {
          durable: (operation) => operation === 'save',
          operations: ['a', 'save'],
          close: ({ file, items }) => replace(file, items),
          apply(it, operation) {
            Object.assign(it, { ticks: 0, isDirty: operation !== 'save' });
            if (it.isDirty) it.items.push(operation);
            else replace(it.file, it.items);
          },
        },
      ),
  },
  'a sweep at the 50th firing, in the middle of a save': {
    faults: 'none',
    gives: ['unrecoverable'],
    scenario: (isFixed) =>
      app(
        (it) => {
          let ticks = 0;
          const sweep = () =>
            (isFixed && it.isBusy) || (fs.existsSync(`${it.file}.tmp`) && fs.truncateSync(`${it.file}.tmp`));
          setInterval(() => ++ticks % 50 === 0 && sweep(), 5000).unref();
        },
        {
          operations: ['a'],
          async apply(it, item) {
            it.isBusy = true;
            await replaceLater(it.file, (it.items.push(item), it.items));
            it.isBusy = false;
          },
        },
      ),
  },
  'a reload that a watcher sets a timer for': {
    faults: 'eio',
    gives: ['partial'],
    scenario: (isFixed) =>
      app((it) => {
        const reload = () => {
          try {
            it.items = load(it.file);
          } catch {
            if (!isFixed) it.items = [];
          }
        };
        fs.watch(it.dir, () => [clearTimeout(it.timer), (it.timer = setTimeout(reload, 100))]);
      }),
  },
  'an operation that does not wait for the load that `read` waits for': {
    faults: 'none',
    gives: ['partial'],
    scenario: (isFixed) =>
      app(undefined, {
        setup: undefined,
        open({ dir }) {
          const it = { file: `${dir}/items`, items: [], loading: undefined };
          it.loading = fs.promises.readFile(it.file, 'utf8').then(
            (text) => (it.items = JSON.parse(text)),
            () => {},
          );
          return it;
        },
        async apply(it, item) {
          if (isFixed) await it.loading;
          const items = [...it.items, item];
          await it.loading;
          replace(it.file, (it.items = items));
        },
        read: async (it) => (await it.loading, it.items),
      }),
  },
  'an interval that saves once, long after the last operation, and that Node may not wait for': {
    faults: 'none',
    gives: ['lost'],
    scenario: (isFixed) =>
      app(undefined, {
        ...unsaved,
        apply(it, item) {
          it.items.push(item);
          it.timer ??= setInterval(() => {
            replace(it.file, it.items);
            it.timer = clearInterval(it.timer);
          }, 120_000);
          if (!isFixed) it.timer.unref();
        },
      }),
  },
  'a monitor of uncaught errors that saves in place': {
    faults: 'eio,kill',
    gives: ['unrecoverable'],
    scenario: (isFixed) =>
      app(({ file, items }) => process.on('uncaughtExceptionMonitor', () => saveBy(isFixed)(file, items)), {
        operations: ['a'],
        apply({ file, items }, item) {
          replace(file, [...items, item]);
          items.push(item);
          void fs.promises.readFile(file);
        },
      }),
  },
  'a timer that is set only after a crash': {
    faults: 'kill',
    gives: ['partial'],
    scenario: (isFixed) =>
      app(({ file }) => {
        const tidy = () => (isFixed ? fs.rmSync(`${file}.tmp`, { force: true }) : replace(file, []));
        if (fs.existsSync(`${file}.tmp`)) setTimeout(tidy, HOUR).unref();
      }),
  },
  'an edit while an autosave is under way': {
    faults: 'none',
    gives: ['lost'],
    scenario: (isFixed) =>
      app(undefined, {
        ...unsaved,
        apply(it, item) {
          const save = async () => {
            const { length } = it.items;
            await replaceLater(it.file, it.items);
            if (isFixed && it.items.length > length) await save();
            it.timer = undefined;
          };
          it.items.push(item);
          it.timer ??= setTimeout(() => void save(), 500);
        },
      }),
  },
  'a loss beside entries that expire': {
    faults: 'kill',
    gives: ['lost'],
    options: { downtime: [60, 86_400] },
    leaves: ['expiry'],
    scenario: (isFixed) => ({
      setup: ({ dir }) => overwrite(`${dir}/entries`, []),
      open: ({ dir }) => ({ file: `${dir}/entries`, entries: load(`${dir}/entries`) }),
      operations: ['token', 'account'],
      apply({ file, entries }, name) {
        entries.push({ name, until: name === 'token' ? Date.now() + HOUR : 9e15 });
        if (isFixed || name === 'token') replace(file, entries);
      },
      read: ({ entries }) => entries.filter(({ until }) => until > Date.now()).map(({ name }) => name),
    }),
  },
};

/** Correct stores whose entries are meant to go. */
export const EXPIRING = {
  'a timer for each entry': expiring((store, entry) =>
    setTimeout(() => store.sweep(), entry.until - Date.now()).unref(),
  ),
  'a sweep whose times a restart shifts': expiring(
    (store) => (store.timer ??= setInterval(() => store.sweep(), 45_000).unref()),
  ),
  'a sweep at every 100th firing': expiring((store) => {
    let ticks = 0;
    store.timer ??= setInterval(() => ++ticks % 100 === 0 && store.sweep(() => true), 1000).unref();
  }),
  ...Object.fromEntries(
    [undefined, { initial: [], step: (names, name) => [...names, name] }].map((given) => [
      `a sweep within seconds, ${given ? 'with' : 'without'} a model`,
      {
        ...expiring((store) => (store.timer ??= setInterval(() => store.sweep(() => true), 20_000).unref())),
        model: given,
      },
    ]),
  ),
  'a sweep of several files': expiring((store) => (store.timer ??= setInterval(() => store.sweep(), HOUR).unref())),
};

/** Each entry is a file, which holds its deadline. */
function expiring(arm: (store, entry) => unknown) {
  const entriesIn = (dir) =>
    fs
      .readdirSync(dir)
      .filter((name) => !name.endsWith('.tmp'))
      .map((name) => ({ name, until: load(`${dir}/${name}`) }));
  return {
    open({ dir }) {
      const sweep = (isOver = (until) => until <= Date.now()) => {
        for (const { name, until } of entriesIn(dir)) if (isOver(until)) fs.unlinkSync(`${dir}/${name}`);
      };
      const store = { dir, sweep };
      for (const entry of entriesIn(dir)) arm(store, entry);
      return store;
    },
    operations: ['a', 'b'],
    apply(store, name) {
      const until = Date.now() + 80_000;
      replace(`${store.dir}/${name}`, until);
      arm(store, { until });
    },
    read: ({ dir }) => entriesIn(dir).map(({ name }) => name),
  };
}

const debounced = (settle: (timer: NodeJS.Timeout) => unknown) => ({
  ...unsaved,
  apply(it, item) {
    it.items.push(item);
    clearTimeout(it.timer);
    settle((it.timer = setTimeout(replace, 1500, it.file, it.items)));
  },
});

const savesAtExit = ({ file, items }) => process.on('exit', () => replace(file, items));

export const SHUTDOWN: Record<string, Twins> = {
  'a flush that leaves the directory out': {
    faults: 'power',
    gives: ['lost'],
    scenario: (isFixed) =>
      app(savesAtExit, {
        durable: (operation) => operation === 'flush',
        operations: ['a', 'flush', 'b'],
        apply({ dir, file, items }, operation) {
          if (operation !== 'flush') return void items.push(operation);
          fs.writeFileSync(`${dir}/next`, Buffer.from(JSON.stringify(items)), { flush: true });
          fs.renameSync(`${dir}/next`, file);
          if (isFixed) flush(dir);
        },
      }),
  },
  'a save that does not keep the process alive': {
    faults: 'kill',
    gives: ['lost'],
    scenario: (isFixed) =>
      app(
        undefined,
        debounced((timer) => isFixed || timer.unref()),
      ),
  },
  ...Object.fromEntries(
    [0, 143].map((status) => [
      `an exit with status ${status} that drops a pending save`,
      {
        faults: 'kill',
        gives: ['lost'],
        scenario: (isFixed) =>
          app(isFixed ? savesAtExit : undefined, { ...debounced(() => {}), close: () => process.exit(status) }),
      },
    ]),
  ),
  'an exit hook that writes in place': {
    faults: 'kill',
    gives: ['unrecoverable'],
    scenario: (isFixed) => app(({ file, items }) => process.on('exit', () => saveBy(isFixed)(file, items))),
  },
  'an asynchronous save in an exit hook': {
    faults: 'none',
    gives: ['lost'],
    scenario: (isFixed) =>
      app(
        ({ file, items }) => process.once(isFixed ? 'beforeExit' : 'exit', () => void replaceLater(file, items)),
        unsaved,
      ),
  },
  'a signal handler that saves an emptied list': {
    faults: 'term',
    gives: ['partial'],
    scenario: (isFixed) =>
      app(({ file, items }) =>
        process.on('SIGINT', () => {
          replace(file, isFixed ? items : []);
          process.exit();
        }),
      ),
  },
  'one handler for both signals that goes wrong on SIGINT': {
    faults: 'term',
    gives: ['partial'],
    scenario: (isFixed) =>
      app(({ file, items }) => {
        const stop = (signal) => {
          replace(file, isFixed || signal === 'SIGTERM' ? items : []);
          process.exit();
        };
        process.on('SIGTERM', stop).on('SIGINT', stop);
      }),
  },
  'a signal handler that exits before its save': {
    faults: 'term,kill',
    gives: ['lost'],
    scenario: (isFixed) =>
      app(
        ({ file, items }) =>
          process.on('SIGTERM', () => {
            const saved = replaceLater(file, items);
            if (isFixed) void saved.then(() => process.exit());
            else process.exit();
          }),
        { ...unsaved, close: () => process.kill(process.pid, 'SIGTERM') },
      ),
  },
};

/** A server that stores what it is sent, and replies before or after that. */
function served(listen, request) {
  return app(undefined, {
    model,
    operations: ['a'],
    async open({ dir }) {
      const items = load(`${dir}/items`);
      const server = listen((item) => replace(`${dir}/items`, (items.push(item), items)));
      await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
      return { items, server };
    },
    apply: ({ server }, item) => request(server.address().port, item),
    close({ server }) {
      server.closeAllConnections?.();
      server.close();
    },
  });
}

const inOrder = (isFixed: boolean, store, reply) => (isFixed ? [store(), reply()] : [reply(), store()]);

export const REPLIES: Record<string, Twins> = {
  'an HTTP reply before the write': {
    faults: 'kill',
    gives: ['lost'],
    leaves: ['real-timing'],
    scenario: (isFixed) =>
      served(
        (store) =>
          http.createServer(({ url }, response) =>
            inOrder(
              isFixed,
              () => store(url!.slice(1)),
              () => response.end('ok'),
            ),
          ),
        async (port, item) => (await fetch(`http://127.0.0.1:${port}/${item}`)).text(),
      ),
  },
  'a reply on a plain socket before the write': {
    faults: 'kill',
    gives: ['lost'],
    scenario: (isFixed) =>
      served(
        (store) =>
          net.createServer((socket) =>
            socket.on('data', (item) =>
              inOrder(
                isFixed,
                () => store(String(item)),
                () => socket.write('ok'),
              ),
            ),
          ),
        (port, item) =>
          new Promise((resolve) => {
            const socket = net.connect(port, '127.0.0.1').once('data', () => resolve(socket.destroy()));
            socket.write(item);
          }),
      ),
  },
};

/** Takes any failure of `look` for a sign that there is nothing yet, unless it is fixed. */
function loading(isFixed: boolean, look: (dir: string) => unknown, fields = {}) {
  return app(undefined, {
    async open({ dir }) {
      const file = `${dir}/items`;
      try {
        await look(dir);
      } catch (error) {
        if (isFixed && error.code !== 'ENOENT') throw error;
        return { file, items: [] };
      }
      return { file, items: load(file) };
    },
    ...fields,
  });
}

const misread = (faults: string, look: (dir: string) => unknown, fields = {}): Twins => ({
  faults,
  gives: ['partial'],
  scenario: (isFixed) => loading(isFixed, look, fields),
});

export const ERRORS: Record<string, Twins> = {
  'an unreadable file taken for none': misread('eio', (dir) => load(`${dir}/items`)),
  'the same, where only a restart finds the file': misread('eio', (dir) => load(`${dir}/items`), { setup() {} }),
  'a stream that fails': misread('eio', (dir) => fs.createReadStream(`${dir}/items`).toArray()),
  'a listing that fails': misread('eio', (dir) => fs.promises.readdir(dir)),
  'an opendirSync that fails': misread('eio', (dir) => fs.opendirSync(dir).closeSync()),
  'a stat that fails': misread('eio:call=stat:code=EACCES', (dir) => fs.statSync(`${dir}/items`)),
  'a full disk known by one code only': {
    faults: 'enospc:code=EDQUOT',
    gives: ['lost'],
    scenario: (isFixed) =>
      app(undefined, {
        operations: ['a'],
        apply({ file, items }, item) {
          try {
            replace(file, (items.push(item), items));
          } catch (error) {
            if (isFixed || error.code === 'ENOSPC') throw error;
          }
        },
      }),
  },
};

/** Refuses to start while `isHeld` says that the last start's lock is. */
function locking(isHeld: (lock: string) => unknown) {
  const start = ({ dir }) => {
    if (fs.existsSync(`${dir}/lock`) && isHeld(`${dir}/lock`)) throw new Error('already running');
    replace(`${dir}/lock`, process.pid);
  };
  return app(start, { operations: ['a'], close: ({ dir }) => fs.unlinkSync(`${dir}/lock`) });
}

const isYoungerThan = (age: number) => (lock) => Date.now() - fs.statSync(lock).mtimeMs < age;

function answersSignal(lock) {
  try {
    return load(lock) !== process.pid && process.kill(load(lock), 0);
  } catch {
    return false;
  }
}

const staleLock = (isHeld: (lock: string) => unknown): Twins => ({
  faults: 'kill',
  gives: ['unrecoverable'],
  scenario: (isFixed) => locking(isFixed ? isYoungerThan(30_000) : isHeld),
});

const itemsIn = (dir) =>
  fs
    .readdirSync(dir)
    .filter((name) => name.endsWith('.json'))
    .sort()
    .flatMap((name) => load(`${dir}/${name}`));

export const RESTARTS: Record<string, Twins> = {
  'a stranger with the pid of the lock': staleLock(answersSignal),
  'the same pid again': staleLock((lock) => load(lock) === process.pid),
  ...(process.platform === 'linux' && {
    'a pid that is looked up under /proc': staleLock((lock) => fs.existsSync(`/proc/${load(lock)}`)),
  }),
  'a start that sleeps until the lock is gone': {
    faults: 'kill',
    gives: ['unrecoverable'],
    scenario: (isFixed) =>
      locking((lock) => {
        const cell = new Int32Array(new SharedArrayBuffer(4));
        while (!isFixed || isYoungerThan(600_000)(lock)) Atomics.wait(cell, 0, 0, 1000);
      }),
  },
  'a restart before the lock is stale': {
    faults: 'kill',
    gives: ['unrecoverable'],
    options: { downtime: [5, 60] },
    scenario: (isFixed) => locking(isYoungerThan(isFixed ? 2000 : 30_000)),
  },
  'a lease that is never given back, and outlasts the downtime': {
    faults: 'kill',
    gives: ['unrecoverable'],
    options: { downtime: 600 },
    scenario: (isFixed) => ({ ...locking(isYoungerThan(isFixed ? 300_000 : 900_000)), close: undefined }),
  },
  'a file for each start, named by its second': {
    faults: 'kill',
    gives: ['partial'],
    options: { downtime: 0 },
    scenario: (isFixed) => ({
      open: ({ dir }) => ({ dir, name: isFixed ? Date.now() : Math.floor(Date.now() / 1000), own: [] }),
      operations: ['a', 'b'],
      apply({ dir, name, own }, item) {
        replace(`${dir}/${name}.json`, [...own, item]);
        own.push(item);
      },
      read: ({ dir }) => itemsIn(dir),
    }),
  },
  'a file for each day, which starts with a copy of all before': {
    faults: 'kill',
    gives: ['duplicated'],
    options: { downtime: 86_400 },
    scenario: (isFixed) => ({
      open: ({ dir }) => dir,
      operations: ['a', 'b'],
      apply(dir, item) {
        const file = `${dir}/${new Date().toISOString().slice(0, 10)}.json`;
        const ofToday = fs.existsSync(file) ? load(file) : [];
        replace(file, [...(isFixed ? ofToday : itemsIn(dir)), item]);
      },
      read: itemsIn,
    }),
  },
  'a start that rewrites its file, after a clean exit and on a full disk': {
    faults: 'enospc',
    gives: ['unrecoverable'],
    scenario: (isFixed) => app(({ file, items }) => items.length > 1 && (isFixed ? replace : overwrite)(file, items)),
  },
  'a copy in place, since the temporary folder is another device': {
    faults: 'kill',
    gives: ['unrecoverable'],
    scenario: (isFixed) =>
      app(undefined, {
        home: true,
        apply({ file, items }, item) {
          const staged = isFixed ? `${file}.tmp` : `${os.tmpdir()}/staged`;
          items.push(item);
          try {
            replace(file, items, staged);
          } catch (error) {
            if (error.code !== 'EXDEV') throw error;
            fs.copyFileSync(staged, file);
          }
        },
      }),
  },
};

const resaving = (watch: (app, listener: () => void) => void): Twins => ({
  faults: 'kill',
  gives: ['unrecoverable'],
  scenario: (isFixed) =>
    app(
      (it) =>
        watch(it, () => {
          if (!it.hasResaved) saveBy(isFixed)(it.file, it.items);
          it.hasResaved = true;
        }),
      { operations: ['a'] },
    ),
});

export const WATCHERS: Record<string, Twins> = {
  'a watcher that saves in place': resaving(({ dir }, listener) => fs.watch(dir, listener)),
  'a poller that does': resaving(({ file }, listener) => fs.watchFile(file, { interval: 120_000 }, listener)),
};
