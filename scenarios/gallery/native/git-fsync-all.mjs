// With core.fsync=all git flushes each file before it gives it its name, but never the directory that holds the name.
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';

export const expected = [
  { faults: ['power'], verdict: 'fail', some: ['lost', 'unrecoverable'] },
  { faults: ['power'], fs: 'ext4', verdict: 'fail', some: ['lost'] },
];

const SETTINGS = ['core.fsync=all', 'maintenance.auto=false', 'user.name=test', 'user.email=test@example.invalid'];

function git(dir, ...words) {
  const settings = SETTINGS.flatMap((setting) => ['-c', setting]);
  return execFileSync('git', [...settings, ...words], { cwd: dir, encoding: 'utf8', stdio: 'pipe' });
}

function commit(dir, text) {
  writeFileSync(`${dir}/notes`, text);
  git(dir, 'add', 'notes');
  git(dir, 'commit', '--allow-empty', '--message', text);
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
