// Recoveries that go wrong only in some order of their own work. None races in the first boot, which finds nothing to recover.
import fs from 'node:fs';
import { dirname } from 'node:path';
import { load, overwrite, replace, replaceLater, type Twins } from './support.ts';

const loadLater = async (file) => JSON.parse(await fs.promises.readFile(file, 'utf8'));

/** Each item is a file of its own, and `loadAll` makes a list of their contents. */
const segments = (loadAll) => ({
  async open({ dir }) {
    const files = fs.readdirSync(dir).filter((name) => !name.endsWith('.tmp'));
    return { dir, items: await loadAll(files.map((name) => `${dir}/${name}`)) };
  },
  operations: ['a', 'b'],
  apply({ dir, items }, item) {
    replace(`${dir}/${items.length}`, item);
    items.push(item);
  },
  read: ({ items }) => items,
});

const loadingAsTheyFinish = (isFixed: boolean) =>
  segments(async (files) => {
    const finished: unknown[] = [];
    const inOrder = await Promise.all(files.map(async (file) => finished[finished.push(await loadLater(file)) - 1]));
    return isFixed ? inOrder : finished;
  });

/** A list that starts empty. `arm` sets up something that saves it, which must wait until it has been loaded. */
const armedTooSoon = (arm: (save: () => void) => void) => (isFixed: boolean) => ({
  async open({ dir }) {
    const opened = { file: `${dir}/items`, items: [] as string[] };
    const save = () => replace(opened.file, opened.items);
    if (!isFixed) arm(save);
    if (fs.existsSync(opened.file)) opened.items = await loadLater(opened.file);
    if (isFixed) arm(save);
    return opened;
  },
  operations: ['a'],
  apply({ file, items }, item) {
    items.push(item);
    replace(file, items);
  },
  read: ({ items }) => items,
});

const handlingTooSoon = armedTooSoon((save) =>
  process.on('SIGTERM', () => {
    save();
    process.exit();
  }),
);

export const RECOVERY_RACES: Record<string, Twins> = {
  ...Object.fromEntries(
    ['none', 'kill', 'power'].map((faults) => [
      `files that are loaded as their reads finish, under ${faults}`,
      { faults, gives: ['partial'], scenario: loadingAsTheyFinish },
    ]),
  ),
  'an autosave that can fire before the data is loaded': {
    faults: 'kill',
    gives: ['lost'],
    scenario: armedTooSoon((save) => setTimeout(save, 200)),
  },
  ...Object.fromEntries(
    ['term', 'term,kill'].map((faults) => [
      `a signal handler that can save before the data is loaded, under ${faults}`,
      { faults, gives: ['lost'], scenario: handlingTooSoon },
    ]),
  ),
  'a leftover and its file that are loaded together, where the last to finish wins': {
    faults: 'kill',
    gives: ['partial'],
    scenario: (isFixed) => ({
      setup: ({ dir }) => overwrite(`${dir}/1`, ['old']),
      async open({ dir }) {
        const opened = { dir, items: [] as string[] };
        const files = ['0', '1'].map((name) => `${dir}/${name}`).filter((file) => fs.existsSync(file));
        const all = await Promise.all(files.map(async (file) => (opened.items = await loadLater(file))));
        if (isFixed) opened.items = all.at(-1);
        return opened;
      },
      operations: ['a'],
      apply({ dir, items }, item) {
        replace(`${dir}/0`, []);
        replace(`${dir}/1`, [...items, item]);
        fs.unlinkSync(`${dir}/0`);
        items.push(item);
      },
      read: ({ items }) => items,
      model: { initial: ['old'], step: (items, item) => [...items, item] },
    }),
  },
  'a timer that only a restart sets, and that saves in the middle of an operation': {
    faults: 'kill',
    gives: ['lost'],
    scenario: (isFixed) => ({
      open({ dir }) {
        const file = `${dir}/items`;
        const opened = { file, items: fs.existsSync(file) ? load(file) : [], isBusy: false };
        if (opened.items.length > 0) setTimeout(() => (isFixed && opened.isBusy) || replace(file, opened.items), 50);
        return opened;
      },
      operations: ['a', 'b'],
      async apply(opened, item) {
        opened.isBusy = true;
        replace(opened.file, [...opened.items, item]);
        await fs.promises.access(opened.file);
        opened.items.push(item);
        opened.isBusy = false;
      },
      read: ({ items }) => items,
    }),
  },
  'a load that `read` awaits, and an operation does not': {
    faults: 'kill',
    gives: ['partial'],
    scenario: (isFixed) => ({
      open({ dir }) {
        const file = `${dir}/items`;
        const opened = { file, items: [] as string[], ready: undefined as unknown };
        if (fs.existsSync(file)) opened.ready = loadLater(file).then((items) => (opened.items = items));
        return opened;
      },
      operations: ['a', 'b'],
      async apply(opened, item) {
        if (isFixed) await opened.ready;
        for (let calls = 0; calls < 6; calls++) await fs.promises.access(dirname(opened.file));
        replace(opened.file, (opened.items = [...opened.items, item]));
      },
      read: (opened) => Promise.resolve(opened.ready).then(() => opened.items),
    }),
  },
  'a backup whose return can come after the next save': {
    faults: 'kill',
    gives: ['lost'],
    scenario: (isFixed) => ({
      setup: ({ dir }) => overwrite(`${dir}/items`, ['old']),
      async open({ dir }) {
        const file = `${dir}/items`;
        if (fs.existsSync(file)) return { file, items: load(file), isWhole: true };
        const items = load(`${file}.bak`);
        const restored = fs.promises.rename(`${file}.bak`, file);
        if (isFixed) await restored;
        return { file, items, isWhole: false };
      },
      operations: ['a'],
      async apply({ file, items, isWhole }, item) {
        if (isWhole) await fs.promises.rename(file, `${file}.bak`);
        await replaceLater(file, [...items, item]);
        items.push(item);
      },
      read: ({ items }) => items,
    }),
  },
};
