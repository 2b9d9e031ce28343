import fs from 'node:fs';

const starting = (start) => ({
  open: ({ dir }) => ({ dir, started: start() }),
  operations: ['a'],
  apply: ({ dir }, name) => fs.mkdirSync(`${dir}/${name}`),
  read: ({ dir }) => fs.readdirSync(dir),
});

export default {
  asksType: starting(() => typeof process.pid === 'number'),
  asksValue: starting(() => process.pid),
};
