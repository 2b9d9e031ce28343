// https://github.com/jprichardson/node-fs-extra/issues/835, on the real package.
// With `overwrite`, move() removes the target and then renames. Stopped between the two, it leaves no target.
import fse from 'fs-extra';

export const saveWith = (move) => async (dir, value) => {
  await fse.writeJson(`${dir}/data.tmp`, value);
  await move(`${dir}/data.tmp`, `${dir}/data.json`);
};

export default {
  faults: ['kill'],
  setup: ({ dir }) => fse.writeJson(`${dir}/data.json`, 'first'),
  open: ({ dir }) => dir,
  operations: ['second', 'third'],
  apply: saveWith((from, to) => fse.move(from, to, { overwrite: true })),
  read: (dir) => fse.readJson(`${dir}/data.json`),
};
