// https://github.com/microsoft/vscode/issues/34915, on a program of our own: truncate, write, flush.
// The truncation needs no space and the write does, so a save that fails takes the old text with it.
import { readFileSync, writeFileSync } from 'node:fs';

export default {
  faults: ['enospc'],
  setup: ({ dir }) => writeFileSync(`${dir}/essay.txt`, 'A day of work.'),
  open: ({ dir }) => `${dir}/essay.txt`,
  operations: ['A day of work, and one more line.'],
  apply: (file, text) => writeFileSync(file, text, { flush: true }),
  read: (file) => readFileSync(file, 'utf8'),
};
