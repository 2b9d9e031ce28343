// lowdb with an adapter that flushes the file before the rename, and the directory after it.
import { readFile } from 'node:fs/promises';
import { replace } from './durable.mjs';
import reported, { load } from './lowdb.mjs';

const durableJsonFile = (file) => ({
  read: async () => JSON.parse(await readFile(file, 'utf8')),
  write: (data) => replace(file, JSON.stringify(data)),
});

export default { ...reported, open: ({ dir }) => load(durableJsonFile(`${dir}/db.json`)) };
