import { pathToFileURL } from 'node:url';
import { Late, type Cases, type Step } from '../differential/program.ts';
import { eachPath } from './each-path.ts';

export const names: Cases = {
  ...eachPath('unlink', (path) => [['unlink', path]]),
  ...eachPath('rename', (path) => [['rename', path, 'renamed']]),
  ...eachPath('rename a file over', (path) => [['rename', 'g', path]]),
  ...eachPath('rename a directory over', (path) => [['rename', 'd/sub', path]]),
  'rename to itself': [
    ['rename', 'f', 'f'],
    ['rename', 'd', 'd'],
    ['rename', 'missing', 'missing'],
  ],
  'rename between two names of one file': [['rename', 'g', 'hard']],
  'rename a directory into itself': [
    ['rename', 'd', 'd/sub/in'],
    ['rename', 'd', 'ld/in'],
    ['rename', 'd', 'd/sub'],
  ],
  'rename over an ancestor': [['rename', 'd/sub/y', 'd']],
  'rename across directories and back': [
    ['rename', 'd/sub', 'e/sub'],
    ['readFile', 'e/sub/../../f'],
    ['readdir', 'e/sub/..'],
    ['rename', 'e/sub/y', 'y'],
  ],
  'swap through a third name': [
    ['rename', 'f', 't'],
    ['rename', 'g', 'f'],
    ['rename', 't', 'g'],
  ],
  'a name made again is a new file': [
    ['unlink', 'g'],
    ['writeFile', 'g', 'other'],
  ],
  'the longest name': [
    ['writeFile', 'n'.repeat(255), 'x'],
    ['writeFile', 'é'.repeat(128), 'x'],
  ],
  'names that differ in case or form': ['A', 'a', '\u00e9', 'e\u0301'].map((name) => ['writeFile', name, name]),
  'names that objects have': [
    ...['__proto__', 'constructor', '...', ' ', 'a\\b\n'].map((name): Step => ['mkdir', name]),
    ['readdir', ''],
  ],
  'dir itself can be removed and made again': [
    ['rm', '', { recursive: true }],
    ['readdir', ''],
    ['mkdir', ''],
  ],
  'a sibling of dir': [
    ['mkdir', '../disk.lock'],
    ['readdir', '..'],
    ['rmdir', '../disk.lock'],
  ],
};

const chain = (length: number): Step[] =>
  Array.from({ length }, (_, n) => ['symlink', n === 0 ? 'f' : `c${n}`, `c${n + 1}`]);

export const links: Cases = {
  ...eachPath('hard link to', (path) => [['link', path, 'linked']]),
  ...eachPath('a link at', (path) => [
    ['link', 'g', path],
    ['symlink', 'g', path],
  ]),
  ...eachPath('resolve', (path) => [
    ['readlink', path],
    ['realpath', path],
    ['realpath.native', path],
  ]),
  'a write shows through every name': [
    ['appendFile', 'hard', '!'],
    ['readFile', 'g'],
    ['unlink', 'g'],
    ['stat', 'hard'],
  ],
  'an absolute link': [
    ['symlink', '$/d/x', 'e/abs'],
    ['readFile', 'e/abs'],
    ['realpath', 'e/abs'],
    ['readlink', 'e/abs'],
  ],
  'a link is relative to its directory': [
    ['symlink', '../f', 'e/up'],
    ['readFile', 'e/up'],
    ['rename', 'e/up', 'd/sub/up'],
    ['readFile', 'd/sub/up'],
  ],
  'dots after a link': [
    ['symlink', 'd/sub', 'deep'],
    ['readFile', 'deep/../x'],
    ['realpath', 'deep/../f'],
    ['realpath.native', 'deep/../x'],
  ],
  'creating through a loop that ends in a slash': [
    ['symlink', 'ring/', 'ring'],
    ['open', 'ring', 'w'],
  ],
  'a link that ends in a slash': [
    ['symlink', 'f/', 'a'],
    ['stat', 'a'],
    ['symlink', 'new/', 'b'],
    ['open', 'b', 'w'],
  ],
  'a link to a dot': [
    ['symlink', '.', 'here'],
    ['readFile', 'here/here/f'],
    ['open', 'here', 'w'],
    ['rmdir', 'here/'],
  ],
  'a link out of dir may be read but not followed': [
    ['symlink', '/etc', 'out'],
    ['readlink', 'out'],
    ['lstat', 'out'],
    ['rm', 'out', { recursive: true }],
  ],
  'forty links and no more': [...chain(41), ['readFile', 'c40'], ['readFile', 'c41']],
  'an empty or long target': [
    ['symlink', '', 'a'],
    ['symlink', 'x'.repeat(4096), 'b'],
  ],
  'targets in an encoding': [
    ['symlink', 'é', 'a'],
    ['readlink', 'a', 'buffer'],
    ['readlink', 'a', 'hex'],
    ['realpath', 'lf', 'buffer'],
  ],
};

const temporary =
  (prefix: string): Step =>
  async ({ call, dir }) => {
    const made = await call('mkdtemp', `${dir}/${prefix}`).catch((error) =>
      Promise.reject(Object.assign(new Error(error.syscall), { code: error.code })),
    );
    await call('rename', made, `${dir}/made`);
    return made.replace(/[a-zA-Z0-9]{6}$/, '??????');
  };

export const directories: Cases = {
  ...eachPath('mkdir', (path) => [['mkdir', path]]),
  ...eachPath('mkdir with parents', (path) => [
    ['mkdir', path, { recursive: true }],
    ['mkdir', `${path}/a/b`, { recursive: true }],
  ]),
  ...eachPath('rmdir', (path) => [['rmdir', path]]),
  ...eachPath('list', (path) => [
    ['readdir', path],
    ['readdir', path, { withFileTypes: true }],
  ]),
  'mkdir with a mode': [
    ['mkdir', 'a', 0o700],
    ['mkdir', 'b', '711'],
    ['mkdir', 'c/d', { mode: 0o750, recursive: true }],
    ['mkdir', 'h', 0o7777],
  ],
  'mkdir with parents through dots': [['mkdir', 'a/../b/./c//d/', { recursive: true }]],
  'rmdir of two dots': [['rmdir', 'd/sub/..']],
  'a listing is in byte order': [
    ...['b', 'B', 'é', '10', '9', '\u{1f600}', '\uffff'].map((name): Step => ['writeFile', `e/${name}`, '']),
    ['readdir', 'e'],
  ],
  'a listing in an encoding': [
    ['mkdir', 'e/é'],
    ...['buffer', 'latin1', 'hex'].map((encoding): Step => ['readdir', 'e', encoding]),
  ],
  'a listing of every kind': [['readdir', '', { withFileTypes: true }]],
  'a recursive listing': [
    ['writeFile', 'e/z', ''],
    ['readdir', '', { recursive: true }],
  ],
  'a recursive listing with types': [
    ['writeFile', 'e/z', ''],
    ['readdir', '', { recursive: true, withFileTypes: true }],
  ],
  'mkdtemp with a prefix': [temporary('tmp-')],
  'mkdtemp with only a directory': [temporary('e/')],
  'mkdtemp in a missing directory': [temporary('new/x')],
};

const raw = (name: string) =>
  new Late(({ dir }) => Buffer.concat([Buffer.from(`${dir}/`), Buffer.from(name, 'latin1')]));
const url = (name: string) => new Late(({ dir }) => pathToFileURL(`${dir}/${name}`));
const given = (path: string) => new Late(() => path);
const enter =
  (name: string): Step =>
  ({ dir }) =>
    process.chdir(`${dir}/${name}`);

export const paths: Cases = {
  'a Buffer': [
    ['readFile', raw('f')],
    ['rename', raw('f'), raw('new')],
    ['stat', raw('f')],
    ['readdir', raw('d'), { withFileTypes: true }],
  ],
  'a Uint8Array': [['readFile', new Late(({ dir }) => new TextEncoder().encode(`${dir}/f`))]],
  'bytes that are not text': [
    ['mkdir', raw('e/\xff/\xfe'), { recursive: true, mode: 0o755 }],
    ['readdir', 'e', 'buffer'],
    ['readdir', 'e'],
    ['rm', 'e', { recursive: true }],
  ],
  'a URL': [
    ['writeFile', url('a b%#é'), 'x'],
    ['copyFile', url('f'), url('new')],
    ['stat', url('missing')],
    ['realpath', url('lf')],
  ],
  'doubled slashes and dots': [
    ['readFile', '/.//d/./sub/../x'],
    ['readFile', new Late(({ dir }) => `/${dir.replaceAll('/', '//')}/f`)],
  ],
  'a way in through two dots': [
    ['writeFile', new Late(({ dir }) => `/etc/..${dir}/new`), 'x'],
    ['readFile', '../disk/f'],
  ],
  'two dots need what they pass': [
    ['readFile', 'missing/../f'],
    ['readFile', 'f/../f'],
  ],
  'a path that is too long': [['stat', 'd/../'.repeat(900)]],
  'relative to the root': [() => process.chdir('/'), ['readFile', new Late(({ dir }) => `${dir.slice(1)}/f`)]],
  'relative to dir': [
    enter(''),
    ['readFile', given('f')],
    ['rename', given('./g'), given('d/g')],
    ['stat', given('missing')],
    ['stat', given('')],
    ['readdir', given('.')],
  ],
  'relative to a subdirectory': [
    enter('d/sub'),
    ['readFile', given('../../f')],
    ['realpath', given('..')],
    ['cp', given('y'), given('../z')],
    ['exists', given('y')],
  ],
  'relative with parents': [
    enter('e'),
    ['mkdir', given('a/b/c'), { recursive: true }],
    ['readdir', given('.'), { recursive: true }],
    ['rm', given('a/b'), { recursive: true }],
  ],
};
