// https://github.com/coder/xum/pull/4282, on the real write-file-atomic.
// A filling disk takes part of a write and returns no error. The package renames the truncated file over the good one.
import { readFileSync, writeFileSync } from 'node:fs';
import writeFileAtomic from 'write-file-atomic';

// Real filesystems stop a write only at a page boundary, so the file has to be longer than a page.
export const config = (projects) => JSON.stringify(Array.from({ length: projects }, (_, n) => `/projects/${n}`));

export default {
  faults: ['enospc'],
  setup: ({ dir }) => writeFileSync(`${dir}/config.json`, config(1)),
  open: ({ dir }) => `${dir}/config.json`,
  operations: [{ projects: 400 }, { projects: 500 }],
  apply: (file, { projects }) => writeFileAtomic(file, config(projects)),
  read: (file) => ({ projects: JSON.parse(readFileSync(file, 'utf8')).length }),
};
