// https://github.com/node-red/node-red/issues/2271, on a program of our own with the calls of Node-RED 0.20.
// The context file is emptied and written again, so a process that dies meanwhile leaves it damaged.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';

export default {
  faults: ['kill'],
  setup({ dir }) {
    mkdirSync(`${dir}/global`);
    writeFileSync(`${dir}/global/global.json`, '{ "count": 1 }');
  },
  open: ({ dir }) => `${dir}/global/global.json`,
  operations: [{ count: 2 }, { count: 3 }],
  apply: (file, context) => writeFile(file, JSON.stringify(context)),
  // Node-RED takes an empty file for an empty context.
  read: (file) => JSON.parse(readFileSync(file, 'utf8') || '{}'),
};
