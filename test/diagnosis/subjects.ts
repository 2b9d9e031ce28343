// Small programs with one mistake each, of the kinds that a window between two calls does not explain.
import fs from 'node:fs';
import os from 'node:os';

const save = (file, text) => fs.writeFileSync(file, Buffer.from(text), { flush: true });
const text = (file) => fs.readFileSync(file, 'utf8');
const list = (...initial) => ({ initial, step: (items, item) => [...items, item] });

function flush(path) {
  const fd = fs.openSync(path, 'r');
  fs.fsyncSync(fd);
  fs.closeSync(fd);
}

function replace(dir, name, content) {
  save(`${dir}/tmp`, content);
  fs.renameSync(`${dir}/tmp`, `${dir}/${name}`);
  flush(dir);
}

async function replaceLater(dir, name, content) {
  await fs.promises.writeFile(`${dir}/${name}.tmp`, content, { flush: true });
  await fs.promises.rename(`${dir}/${name}.tmp`, `${dir}/${name}`);
  const folder = await fs.promises.open(dir);
  await folder.sync().finally(() => folder.close());
}

function isAlive(pid) {
  try {
    return process.kill(Number(pid), 0);
  } catch {
    return false;
  }
}

/** A string of letters, in memory and in the file `data`. */
const letters = (rest) => ({
  faults: ['kill'],
  setup: ({ dir }) => save(`${dir}/data`, 'o'),
  open: ({ dir }) => ({ dir, value: text(`${dir}/data`) }),
  operations: ['a', 'b'],
  apply: (app, letter) => replace(app.dir, 'data', (app.value += letter)),
  read: (app) => app.value,
  model: { initial: 'o', step: (value, letter) => value + letter },
  ...rest,
});

const parts = (dir) =>
  fs
    .readdirSync(dir)
    .filter((name) => name.startsWith('part'))
    .sort()
    .map((name) => text(`${dir}/${name}`))
    .join('');

/** A list of letters, spread over files. `own` holds those that this process has added. */
const inParts = (apply) => ({
  faults: ['kill'],
  open: ({ dir }) => ({ dir, began: Date.now(), own: '' }),
  operations: ['a', 'b'],
  apply,
  read: ({ dir }) => parts(dir).split(''),
  model: list(),
});

const swallowingInClose = (fault) =>
  letters({
    faults: [fault],
    durable: () => false,
    apply: (app, letter) => void (app.value += letter),
    close(app) {
      try {
        replace(app.dir, 'data', app.value);
      } catch {}
    },
  });

const opening = (also) => (context) => {
  const app = letters().open(context);
  also(app);
  return app;
};

const SLOT = 1024;

/** Versions go to the two slots of one file in turn. A slot begins with its number, and ends with that again if `isSealed`. */
const slots = ({ isSealed = true, firstSlot = (version) => (version + 1) % 2 }) => ({
  faults: ['power'],
  setup: ({ dir }) => save(`${dir}/data`, '0'.repeat(2 * SLOT)),
  open({ dir }) {
    const all = text(`${dir}/data`);
    const whole = [all.slice(0, SLOT), all.slice(SLOT)].filter((it) => /^\d/.test(it));
    const [latest] = whole.filter((it) => !isSealed || it[0] === it.at(-1)).sort((a, b) => b[0] - a[0]);
    return { dir, latest, slot: firstSlot(Number(latest[0])) };
  },
  operations: [1, 2],
  apply(app, version) {
    const fd = fs.openSync(`${app.dir}/data`, 'r+');
    app.latest = String(version).repeat(SLOT);
    fs.writeSync(fd, app.latest, app.slot * SLOT);
    fs.fsyncSync(fd);
    fs.closeSync(fd);
    app.slot = 1 - app.slot;
  },
  read: ({ latest }) => [...new Set(latest)].join(''),
  model: { initial: '0', step: (_, version) => String(version) },
});

/** Each letter in a table of its own, which the file `index` lists. Three tables become one. */
const tables = ({ listed = (dir) => text(`${dir}/index`).split(' '), next = (names) => Math.max(...names) + 1 }) => ({
  ...letters(),
  setup: ({ dir }) => [save(`${dir}/1`, 'o'), save(`${dir}/index`, '1')],
  open({ dir }) {
    const names = listed(dir);
    return {
      dir,
      names,
      next: next(names),
      value: names.map((name) => JSON.parse(`"${text(`${dir}/${name}`) || '"'}"`)).join(''),
    };
  },
  operations: ['a', 'b', 'c', 'd'],
  apply(app, letter) {
    const add = (content, kept) => {
      save(`${app.dir}/${app.next}`, content);
      app.names = [...kept, String(app.next++)];
      replace(app.dir, 'index', app.names.join(' '));
    };
    add(letter, app.names);
    app.value += letter;
    const old = app.names;
    if (old.length < 3) return;
    add(app.value, []);
    for (const name of old) fs.rmSync(`${app.dir}/${name}`, { force: true });
  },
});

export const subjects = {
  'a quit drops the debounced save': letters({
    durable: () => false,
    apply(app, letter) {
      app.value += letter;
      clearTimeout(app.timer);
      app.timer = setTimeout(() => replace(app.dir, 'data', app.value), 1500);
    },
    close: () => process.exit(0),
  }),
  'a signal handler saves nothing': letters({
    faults: ['term'],
    open: opening(({ dir }) => process.on('SIGTERM', () => [replace(dir, 'data', ''), process.exit(0)])),
  }),
  'close empties the file': letters({ close: ({ dir }) => fs.truncateSync(`${dir}/data`) }),
  'a timer saves what it saw earlier': letters({
    open: opening((app) => {
      const autosave = async () => {
        await fs.promises.writeFile(`${app.dir}/copy`, app.value);
        await fs.promises.rename(`${app.dir}/copy`, `${app.dir}/data`);
      };
      setTimeout(() => void autosave(), 500);
    }),
  }),
  'a timer always saves the first value': letters({
    open: opening(({ dir, value }) => setTimeout(() => replace(dir, 'data', value), 500)),
  }),
  'a timer that only a leftover sets': letters({
    open: opening(({ dir }) => {
      if (fs.existsSync(`${dir}/tmp`)) setTimeout(() => replace(dir, 'data', ''), 3_600_000).unref();
    }),
  }),
  'a timer reads the file while it is rewritten': letters({
    faults: ['none'],
    open: opening(({ dir }) => setTimeout(() => text(`${dir}/data`)[0].toString(), 500)),
    apply: (app, letter) => fs.promises.writeFile(`${app.dir}/data`, (app.value += letter)),
  }),
  'two renames at once': letters({
    setup: ({ dir }) => [save(`${dir}/o`, 'o'), save(`${dir}/data`, 'o')],
    open: ({ dir }) => ({ dir, value: text(`${dir}/${text(`${dir}/data`)}`) }),
    async apply(app, letter) {
      const { dir } = app;
      save(`${dir}/content`, (app.value += letter));
      save(`${dir}/pointer`, letter);
      const content = fs.promises.rename(`${dir}/content`, `${dir}/${letter}`);
      await Promise.all([content, fs.promises.rename(`${dir}/pointer`, `${dir}/data`)]);
    },
  }),
  'a lock goes by its pid': letters({
    open: opening(({ dir }) => {
      if (fs.existsSync(`${dir}/lock`) && Number(text(`${dir}/lock`)) === process.pid) throw new Error('held');
      replace(dir, 'lock', String(process.pid));
    }),
    close: ({ dir }) => fs.unlinkSync(`${dir}/lock`),
  }),
  'a later day clears the file': letters({
    downtime: 86_400,
    open({ dir }) {
      if (Date.now() - fs.statSync(`${dir}/data`).mtimeMs > 3_600_000) replace(dir, 'data', 'o');
      return letters().open({ dir });
    },
  }),
  'a start clears what is half a minute old': letters({
    open({ dir }) {
      const isOld = Date.now() - fs.statSync(`${dir}/data`).mtimeMs > 30_000;
      if (isOld && text(`${dir}/data`) !== 'o') replace(dir, 'data', 'o');
      return letters().open({ dir });
    },
  }),
  'a lock lapses after ten seconds': letters({
    downtime: 0,
    open: opening(({ dir }) => {
      const held = fs.statSync(`${dir}/lock`, { throwIfNoEntry: false });
      if (held && Date.now() - held.mtimeMs > 10_000) fs.rmdirSync(`${dir}/lock`);
      fs.mkdirSync(`${dir}/lock`);
    }),
    close: ({ dir }) => fs.rmdirSync(`${dir}/lock`),
  }),
  'a file is named by the minute of its start': {
    ...inParts((app, letter) => replace(app.dir, `part${Math.floor(app.began / 60_000)}`, (app.own += letter))),
    downtime: 0,
  },
  "each day's file starts with all before": {
    ...inParts(({ dir }, letter) => replace(dir, `part${Math.floor(Date.now() / 86_400_000)}`, parts(dir) + letter)),
    downtime: 86_400,
  },
  'a timer files away what stays in memory': {
    ...inParts((app, letter) => {
      replace(app.dir, 'partz', (app.own += letter));
      app.timer ??= setTimeout(() => fs.renameSync(`${app.dir}/partz`, `${app.dir}/part1`), 5000);
    }),
    faults: ['none'],
    close: ({ timer }) => clearTimeout(timer),
  },
  'a slow load is taken for no data': letters({
    async open({ dir }) {
      let timer;
      const timeout = new Promise((resolve) => (timer = setTimeout(resolve, 500, 'o')));
      const value = await Promise.race([fs.promises.readFile(`${dir}/data`, 'utf8'), timeout]);
      clearTimeout(timer);
      return { dir, value };
    },
  }),
  'a timer of a later boot swallows a full disk': letters({
    faults: ['enospc'],
    operations: ['a'],
    open: opening(({ dir, value }) => {
      const saveAgain = () => {
        try {
          save(`${dir}/again`, text(`${dir}/data`));
        } catch {}
        if (fs.existsSync(`${dir}/again`)) fs.renameSync(`${dir}/again`, `${dir}/data`);
      };
      const age = Date.now() - fs.statSync(`${dir}/data`).mtimeMs;
      if (value !== 'o' && age < 90_000) setTimeout(saveAgain, 90_000 - age).unref();
    }),
  }),
  'staged on another device': letters({
    home: true,
    apply(app, letter) {
      save(`${os.tmpdir()}/staged`, (app.value += letter));
      fs.copyFileSync(`${os.tmpdir()}/staged`, `${app.dir}/data`);
    },
  }),
  'a busy target is unlinked': letters({
    faults: ['eio'],
    fs: 'ntfs',
    promise: 'atomic',
    apply(app, letter) {
      const [from, to] = [`${app.dir}/tmp`, `${app.dir}/data`];
      save(from, app.value + letter);
      try {
        fs.renameSync(from, to);
      } catch {
        fs.unlinkSync(to);
        fs.renameSync(from, to);
      }
      app.value += letter;
    },
  }),
  'defaults are saved after a failed read': letters({
    faults: ['eio'],
    open({ dir }) {
      try {
        return letters().open({ dir });
      } catch {
        replace(dir, 'data', '');
        return { dir, value: '' };
      }
    },
  }),
  'in place, if the safe way fails': letters({
    faults: ['enospc'],
    apply(app, letter) {
      try {
        replace(app.dir, 'data', app.value + letter);
      } catch {
        save(`${app.dir}/data`, app.value + letter);
      }
      app.value += letter;
    },
  }),
  'in place, under a lock that can go stale': letters({
    faults: ['enospc'],
    apply(app, letter) {
      fs.mkdirSync(`${app.dir}/lock`);
      try {
        save(`${app.dir}/data`, app.value + letter);
        app.value += letter;
      } finally {
        fs.rmdirSync(`${app.dir}/lock`);
      }
    },
  }),
  'close swallows the error': swallowingInClose('enospc'),
  'close swallows a failed flush': swallowingInClose('eio:call=fsync'),
  'a compaction sweeps up a newer write': letters({
    faults: ['power'],
    operations: ['a'],
    open({ dir }) {
      const recent = () => fs.readdirSync(dir).filter((name) => name.length === 1);
      const app = { dir, value: [...new Set([text(`${dir}/data`).split(''), recent()].flat())].join('') };
      const compact = async () => {
        await replaceLater(dir, 'data', app.value);
        for (const name of recent()) await fs.promises.unlink(`${dir}/${name}`);
      };
      setInterval(() => void compact(), 600_000).unref();
      return app;
    },
    async apply(app, letter) {
      await replaceLater(app.dir, letter, letter);
      app.value += letter;
    },
  }),
  'the rename follows, though every try failed': letters({
    faults: ['enospc'],
    apply(app, letter) {
      for (let tries = 0; tries < 3; tries++) {
        try {
          save(`${app.dir}/tmp`, app.value + letter);
          break;
        } catch {}
      }
      fs.renameSync(`${app.dir}/tmp`, `${app.dir}/data`);
      flush(app.dir);
      app.value += letter;
    },
  }),
  'a signal handler saves while an operation does': letters({
    faults: ['term'],
    open: opening((app) => process.once('SIGTERM', () => replace(app.dir, 'data', app.value))),
    async apply(app, letter) {
      replace(app.dir, 'data', app.value + letter);
      await fs.promises.stat(app.dir);
      app.value += letter;
    },
  }),
  'a flag is cleared after the save, not before': letters({
    faults: ['none'],
    durable: () => false,
    apply(app, letter) {
      app.value += letter;
      app.isDirty = true;
      app.queue = Promise.resolve(app.queue).then(async () => {
        if (!app.isDirty) return;
        await fs.promises.writeFile(`${app.dir}/data`, app.value);
        app.isDirty = false;
      });
    },
  }),
  'files are loaded as their reads finish': {
    faults: ['kill'],
    depth: 2,
    async open({ dir }) {
      const items = [];
      const names = fs.readdirSync(dir).filter((name) => name !== 'tmp');
      await Promise.all(names.map(async (name) => items.push(await fs.promises.readFile(`${dir}/${name}`, 'utf8'))));
      return { dir, items };
    },
    operations: ['a', 'b'],
    apply: ({ dir, items }, item) => (replace(dir, item, item), items.push(item)),
    read: ({ items }) => items,
  },
  'an operation forgets to load': letters({
    open: ({ dir }) => ({ dir }),
    apply: (app, letter) => replace(app.dir, 'data', (app.value = (app.value ?? 'o') + letter)),
    read: (app) => (app.value ??= text(`${app.dir}/data`)),
  }),
  'a file named by its pid is passed over while that seems to live': {
    faults: ['kill'],
    open({ dir }) {
      flush(dir);
      return dir;
    },
    operations: ['a'],
    apply: (dir, letter) => replace(dir, process.pid, letter),
    read: (dir) =>
      fs.readdirSync(dir).some((name) => name !== 'tmp' && (Number(name) === process.pid || !isAlive(name))),
  },
  'moved between folders': {
    faults: ['power'],
    promise: 'atomic',
    setup: ({ dir }) => [fs.mkdirSync(`${dir}/read`), save(`${dir}/mail`, 'hello')],
    open: ({ dir }) => dir,
    operations: ['mail'],
    apply: (dir, name) => fs.renameSync(`${dir}/${name}`, `${dir}/read/${name}`),
    read: (dir) => [fs.existsSync(`${dir}/mail`), fs.existsSync(`${dir}/read/mail`)],
  },
  'slots with no seal': slots({ isSealed: false }),
  'slots, starting over at each open': { ...slots({ firstSlot: () => 1 }), depth: 2 },
  'pages written over': {
    ...slots({ firstSlot: () => 0 }),
    open: ({ dir }) => ({ dir, slot: 1, latest: text(`${dir}/data`).slice(SLOT) || undefined }),
    operations: [1],
  },
  'tables found by listing': tables({ listed: (dir) => fs.readdirSync(dir).filter(Number).sort() }),
  'tables numbered by count': { ...tables({ next: (names) => names.length + 1 }), depth: 2 },
  'a log whose tail is overlooked only once': {
    faults: ['kill'],
    depth: 2,
    setup: ({ dir }) => save(`${dir}/log`, ''),
    open: ({ dir }) => dir,
    operations: ['a', 'b'],
    apply: (dir, line) => [`<${line}`, '>'].forEach((part) => fs.appendFileSync(`${dir}/log`, part)),
    // A stray opening mark is passed over, unless two records follow it.
    read: (dir) => (/<\w(<\w>){2}/.test(text(`${dir}/log`)) ? [] : (text(`${dir}/log`).match(/\w(?=>)/g) ?? [])),
    model: list(),
  },
  'recovery removes its journal first': letters({
    depth: 2,
    open({ dir }) {
      if (fs.existsSync(`${dir}/journal`)) {
        const value = text(`${dir}/journal`);
        fs.unlinkSync(`${dir}/journal`);
        replace(dir, 'data', value);
      }
      return letters().open({ dir });
    },
    apply: (app, letter) => replace(app.dir, 'journal', (app.value += letter)),
  }),
  'a journal is used unfinished': letters({
    open({ dir }) {
      if (fs.existsSync(`${dir}/journal`)) replace(dir, 'data', text(`${dir}/journal`));
      fs.rmSync(`${dir}/journal`, { force: true });
      return letters().open({ dir });
    },
    apply(app, letter) {
      save(`${app.dir}/journal`, (app.value += letter));
      replace(app.dir, 'data', app.value);
      fs.unlinkSync(`${app.dir}/journal`);
    },
  }),
  'two files, each replaced': letters({
    setup: ({ dir }) => [save(`${dir}/data`, 'o'), save(`${dir}/copy`, 'o')],
    apply: (app, letter) => [replace(app.dir, 'data', (app.value += letter)), replace(app.dir, 'copy', app.value)],
    read: ({ dir, value }) => (text(`${dir}/copy`) === value ? value : 'mixed'),
  }),
  'an append is not flushed': letters({
    faults: ['power'],
    read: ({ value }) => value.replaceAll('\0', ''),
    apply: (app, letter) => [fs.appendFileSync(`${app.dir}/data`, letter), (app.value += letter)],
  }),
  'nested folders are not flushed': {
    faults: ['power'],
    open: ({ dir }) => `${dir}/config/app`,
    operations: ['a'],
    apply: (folder, letter) => [fs.mkdirSync(folder, { recursive: true }), replace(folder, 'data', letter)],
    read: (folder) => fs.existsSync(`${folder}/data`) && text(`${folder}/data`),
  },
  'one temporary name for two operations': {
    faults: ['none'],
    concurrency: 2,
    open: ({ dir }) => dir,
    operations: ['a', 'b'],
    async apply(dir, name) {
      await fs.promises.writeFile(`${dir}/.tmp`, name);
      await fs.promises.rename(`${dir}/.tmp`, `${dir}/${name}`);
    },
    read: (dir) => ['a', 'b'].map((name) => fs.existsSync(`${dir}/${name}`) && text(`${dir}/${name}`)),
  },
};
