// By default git flushes neither loose objects nor refs.
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';

export const expected = [{ faults: ['power'], verdict: 'fail', some: ['lost', 'unrecoverable'] }];

const identity = ['-c', 'user.name=test', '-c', 'user.email=test@example.invalid'];
const git = (dir, ...words) =>
  execFileSync('git', [...identity, '-C', dir, ...words], { encoding: 'utf8', stdio: 'pipe' });

function commit(dir, text) {
  writeFileSync(`${dir}/notes`, text);
  git(dir, 'add', 'notes');
  git(dir, 'commit', '--allow-empty', '-m', text);
}

export default {
  native: true,
  setup({ dir }) {
    git(dir, 'init', '--template=');
    commit(dir, 'first');
  },
  open: ({ dir }) => dir,
  operations: ['second'],
  apply: commit,
  read: (dir) => git(dir, 'show', 'HEAD:notes'),
};
