import { constants } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { fd, type Cases, type Step } from '../differential/program.ts';
import { eachPath } from './each-path.ts';

const { R_OK, W_OK, X_OK } = constants;
const fields =
  (path: string, names: string, options = {}): Step =>
  async ({ call, dir }) => {
    const stats = await call('lstat', `${dir}/${path}`, options);
    return names.split(' ').map((name) => stats[name]);
  };
/** Whether a step moves the modification time of `path` off a time long ago. */
const touches = (path: string, ...steps: Step[]): Step[] => [['utimes', path, 1, 1], ...steps, ['stat', path]];

export const attributes: Cases = {
  ...eachPath('stat', (path) => [
    ['stat', path],
    ['lstat', path],
    ['exists', path],
    ['access', path],
    ['stat', path, { throwIfNoEntry: false }],
    ['lstat', path, { throwIfNoEntry: false }],
  ]),
  ...eachPath('change', (path) => [
    ['chmod', path, 0o750],
    ['utimes', path, 3, 4],
    ['lutimes', path, 5, 6],
  ]),
  'the fields of stats': [false, true].map((bigint) => async ({ call, dir }) => {
    const stats = await call('stat', `${dir}/f`, { bigint });
    return Object.entries({ ...stats }).map(([name, value]) => `${name} ${typeof value}`);
  }),
  'bigint stats': [
    ['utimes', 'f', 1.5, 2.25],
    ['stat', 'f', { bigint: true }],
    fields('f', 'atimeNs mtimeNs mtime', { bigint: true }),
    ['open', 'f'],
    ['fstat', fd, { bigint: true }],
  ],
  'the size of a link': [fields('dangling', 'size blocks')],
  'the link count is that at the time of the call': [
    async ({ call, dir }) => {
      const before = await call('stat', `${dir}/f`);
      await call('link', `${dir}/f`, `${dir}/new`);
      return before.nlink;
    },
  ],
  'inode numbers': [
    async ({ call, dir }) => {
      const [file, hard, other] = await Promise.all(['g', 'hard', 'f'].map((name) => call('stat', `${dir}/${name}`)));
      return [file.ino === hard.ino, file.ino === other.ino, file.dev === other.dev];
    },
  ],
  statfs: [
    async ({ call, dir }) =>
      Object.entries(await call('statfs', dir, { bigint: true })).map(([name, value]) => `${name} ${typeof value}`),
    ['statfs', 'missing'],
  ],
  'times in each form': [
    ['utimes', 'f', new Date(5000), new Date(6500)],
    fields('f', 'atimeMs mtime'),
    ['utimes', 'g', '7', '8.5'],
    fields('g', 'atime mtimeMs'),
  ],
  'times below a millisecond': [
    ['utimes', 'f', 1.001, 1_700_000_000.123],
    fields('f', 'atimeMs atime mtimeMs mtime'),
    ['utimes', 'f', 1, 2.0000015],
    fields('f', 'mtimeNs', { bigint: true }),
  ],
  'a time before 1970': [['utimes', 'f', new Date(-1500), new Date(-86_400_000)], fields('f', 'atimeMs mtimeMs')],
  'times through a descriptor': [['open', 'f'], ['futimes', fd, 10, 20], fields('f', 'atimeMs mtimeMs')],
  'a write sets the time': touches('f', ['appendFile', 'f', 'x']),
  'a write of nothing keeps the time': touches('f', ['appendFile', 'f', '']),
  'truncation to the same size sets the time': touches('f', ['truncate', 'f', 11]),
  'a rename, link or chmod keeps the time': touches(
    'f',
    ['rename', 'f', 'a'],
    ['link', 'a', 'f'],
    ['chmod', 'f', 0o600],
  ),
  'a new name sets the time of its directory': touches('d', ['writeFile', 'd/new', '']),
  'a removal sets the time of its directory': touches('d', ['rename', 'd/x', 'x']),
  'a write keeps the time of its directory': touches('d', ['writeFile', 'd/x', 'new']),
  'chmod sets ctime, and keeps birthtime': [
    async ({ call, dir }) => {
      const before = await call('stat', `${dir}/f`);
      await setTimeout(15);
      await call('chmod', `${dir}/f`, 0o600);
      const after = await call('stat', `${dir}/f`);
      return [after.ctimeMs > before.ctimeMs, after.birthtimeMs === before.birthtimeMs];
    },
  ],
  'a hole takes no blocks': [
    ['truncate', 'f', 1_000_000],
    async ({ call, dir }) => (await call('stat', `${dir}/f`)).blocks < 100,
  ],
  'every mode bit': [
    ['chmod', 'f', 0o7777],
    ['chmod', 'g', '600'],
    ['chmod', 'e', 0o170755],
    ['open', 'd/x'],
    ['fchmod', fd, 0o400],
  ],
  'access to execute': [
    ['access', 'f', X_OK],
    ['access', 'd', X_OK],
    ['chmod', 'f', 0o744],
    ['access', 'f', R_OK | W_OK | X_OK],
  ],
  'a change of owner': [
    ['chmod', 'f', 0o6755],
    ['chown', 'f', 12, 34],
    ['chown', 'g', -1, 56],
    ['lchown', 'lf', 78, -1],
    ['open', 'd/x'],
    ['fchown', fd, 9, 9],
  ],
  'a directory that hands down its group': [
    ['chown', 'e', -1, 34],
    ['chmod', 'e', 0o2775],
    ['mkdir', 'e/a'],
    ['writeFile', 'e/a/b', ''],
  ],
};

export const permissions: Cases = {
  'an unreadable file': [
    ['chmod', 'f', 0o200],
    ['readFile', 'f'],
    ['open', 'f', 'r+'],
    ['appendFile', 'f', 'x'],
    ['copyFile', 'f', 'new'],
    ['access', 'f', R_OK],
  ],
  'a read-only file': [
    ['chmod', 'f', 0o444],
    ['writeFile', 'f', 'x'],
    ['truncate', 'f'],
    ['copyFile', 'g', 'f'],
    ['rename', 'g', 'f'],
  ],
  'a file made read-only can be written once': [
    ['writeFile', 'new', 'x', { mode: 0o444 }],
    ['writeFile', 'new', 'y'],
  ],
  'a descriptor outlives its permission': [
    ['open', 'f', 'r+'],
    ['chmod', 'f', 0],
    ['write', fd, 'x'],
    ['ftruncate', fd, 3],
  ],
  'a read-only directory': [
    ['chmod', 'd', 0o555],
    ['writeFile', 'd/new', ''],
    ['writeFile', 'd/x', 'ok'],
    ['mkdir', 'd/new'],
    ['mkdir', 'd/sub'],
    ['symlink', 'f', 'd/new'],
    ['link', 'f', 'd/new'],
  ],
  'removal from a read-only directory': [
    ['chmod', 'd', 0o555],
    ['unlink', 'd/x'],
    ['unlink', 'd/missing'],
    ['rmdir', 'd/sub'],
    ['rename', 'd/x', 'x'],
    ['rename', 'f', 'd/x'],
  ],
  'an unreadable directory': [
    ['chmod', 'd', 0o311],
    ['readdir', 'd'],
    ['opendir', 'd'],
    ['open', 'd'],
    ['readFile', 'd/x'],
  ],
  'a directory that cannot be searched': [
    ['chmod', 'd', 0o644],
    ['readdir', 'd'],
    ['stat', 'd/x'],
    ['stat', 'd/missing'],
    ['stat', 'd/..'],
    ['exists', 'd/x'],
    ['mkdir', 'd/a/b', { recursive: true }],
  ],
  'a read-only directory can move only within its parent': [
    ['chmod', 'e', 0o555],
    ['rename', 'e', 'd/e'],
    ['rename', 'e', 'new'],
  ],
  'a file cannot be given away': [
    ['chown', 'f', 1, -1],
    ['chown', 'f', -1, 4242],
    ['chown', 'f', -1, -1],
  ],
  'a write drops set-user-id': [
    ['chmod', 'f', 0o4755],
    ['appendFile', 'f', 'x'],
    ['chmod', 'g', 0o4755],
    ['truncate', 'g', 1],
  ],
  'a copy of a read-only file': [
    ['chmod', 'f', 0o444],
    ['copyFile', 'f', 'a'],
    ['cp', 'f', 'b', { preserveTimestamps: true }],
  ],
  'removal of a tree that is read-only': [
    ['chmod', 'd/sub', 0o555],
    ['rm', 'd/sub', { recursive: true }],
  ],
};
