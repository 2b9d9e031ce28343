import fs from 'node:fs';

export const quiet = { out: false } as const;

export function flush(path) {
  const fd = fs.openSync(path, 'r');
  try {
    fs.fsyncSync(fd);
  } finally {
    fs.closeSync(fd);
  }
}

export function replace(dir, name, text, { data = true, names = true } = {}) {
  fs.writeFileSync(`${dir}/${name}.tmp`, text, { flush: data });
  fs.renameSync(`${dir}/${name}.tmp`, `${dir}/${name}`);
  if (names) flush(dir);
}

/** One value in one file, saved in the given way. */
export function register(save = (dir, text) => replace(dir, 'value', text)) {
  return {
    setup: ({ dir }) => fs.writeFileSync(`${dir}/value`, '"first"'),
    open: ({ dir }) => dir,
    operations: ['second', 'third'],
    apply: (dir, value) => save(dir, JSON.stringify(value)),
    read: (dir) => JSON.parse(fs.readFileSync(`${dir}/value`, 'utf8')),
  };
}

const load = (dir) => JSON.parse(fs.readFileSync(`${dir}/value`, 'utf8'));

/** A list that is replaced whole, and correctly, at each change. */
export function list(change = (items, item) => [...items, item]) {
  return {
    setup: ({ dir }) => fs.writeFileSync(`${dir}/value`, '[]'),
    open: ({ dir }) => dir,
    operations: ['a', 'b', 'c'],
    apply: (dir, item) => replace(dir, 'value', JSON.stringify(change(load(dir), item))),
    read: load,
  };
}

export const listModel = { initial: [], step: (items, item) => [...items, item] };

/** A log of lines, which stops reading at the first damaged one. */
export function log({ trims }) {
  const whole = (dir) => /^(<\w+>\n)*/.exec(fs.readFileSync(`${dir}/log`, 'latin1'))![0];
  return {
    setup: ({ dir }) => fs.writeFileSync(`${dir}/log`, ''),
    open({ dir }) {
      if (trims) fs.truncateSync(`${dir}/log`, whole(dir).length);
      return dir;
    },
    operations: ['one', 'two', 'three'],
    apply: (dir, word) => fs.appendFileSync(`${dir}/log`, `<${word}>\n`, { flush: true }),
    read: (dir) => whole(dir).match(/\w+/g) ?? [],
  };
}

export const kinds = (report) => [...new Set<string>(report.findings.map(({ kind }) => kind))].sort();
