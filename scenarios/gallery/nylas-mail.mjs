// https://github.com/nylas-mail-lives/nylas-mail/issues/103, on a program of our own with the calls of Nylas Mail.
// Nothing is flushed, so a power cut can keep the file's name and size and lose its bytes.
import { readFileSync, renameSync, writeFileSync } from 'node:fs';

export const config = (accounts) => JSON.stringify({ accounts }).padEnd(4096);

export default {
  faults: ['power'],
  fs: 'xfs',
  symptom: 'zeros',
  setup: ({ dir }) => writeFileSync(`${dir}/config.json`, config(['home'])),
  open: ({ dir }) => `${dir}/config.json`,
  operations: [['home', 'work']],
  apply(file, accounts) {
    writeFileSync(`${file}.bak`, config(accounts));
    renameSync(`${file}.bak`, file);
  },
  read: (file) => JSON.parse(readFileSync(file, 'utf8')).accounts,
};
