// https://github.com/sunfish-shogi/shogihome/issues/1102, on a program of our own.
// The new settings are built in the temporary folder, which can be another device, and no rename crosses devices.
// Every save then fails, so the check stops at the reported EXDEV before it tries any fault.
import { readFileSync, renameSync, writeFileSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';

const file = `${homedir()}/.settings.json`;

export default {
  home: true,
  faults: ['kill'],
  setup: () => writeFileSync(file, '"light"'),
  open: () => file,
  operations: ['dark'],
  apply(file, theme) {
    writeFileSync(`${tmpdir()}/settings.tmp`, JSON.stringify(theme));
    renameSync(`${tmpdir()}/settings.tmp`, file);
  },
  read: (file) => JSON.parse(readFileSync(file, 'utf8')),
};
