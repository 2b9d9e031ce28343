// https://github.com/elizaOS/eliza/issues/11222, on a program of our own.
// A lock counts as stale only if its pid is dead. After a restart that pid can be in use again, and in a container it always is.
import { existsSync, readFileSync, unlinkSync, writeFileSync } from 'node:fs';
import { replaceSync } from './durable.mjs';

function isAlive(pid) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

export default {
  faults: ['kill'],
  setup: ({ dir }) => writeFileSync(`${dir}/memory`, 'old'),
  open({ dir }) {
    const lock = `${dir}/lock`;
    if (existsSync(lock) && isAlive(Number(readFileSync(lock, 'utf8')))) throw new Error('The data is already in use.');
    replaceSync(lock, String(process.pid));
    return { file: `${dir}/memory`, unlock: () => unlinkSync(lock) };
  },
  operations: ['new'],
  apply: ({ file }, text) => replaceSync(file, text),
  read: ({ file }) => readFileSync(file, 'utf8'),
  close: ({ unlock }) => unlock(),
};
