import fs from 'node:fs';
import { bytes, fd, type Cases } from '../differential/program.ts';

/** Arguments that Node does not take. */
export const rejections: Cases = {
  flags: [
    ['open', 'f', 'q'],
    ['open', 'f', 1.5],
    ['readFile', 'f', { flag: 'rw' }],
  ],
  modes: [
    ['open', 'new', 'w', 'abc'],
    ['chmod', 'f', -1],
    ['chmod', 'f', null],
    ['chmod', 'f', {}],
    ['access', 'f', 8],
    ['copyFile', 'f', 'new', 'x'],
  ],
  data: [
    ['writeFile', 'f', 5],
    ['writeFile', 'f', null],
    ['appendFile', 'f', {}],
    ['writeFile', 'f', 'x', { flush: 1 }],
  ],
  encodings: [
    ['readFile', 'f', 'nope'],
    ['writeFile', 'f', 'x', 'nope'],
    ['readdir', 'd', 5],
    ['readFile', 'f', { signal: 1 }],
  ],
  'null bytes': [
    ['writeFile', 'a\0b', ''],
    ['rename', 'f', 'a\0b'],
    ['exists', 'f\0'],
  ],
  'a second path': [
    ['rename', 'f', 5],
    ['copyFile', 'f', null],
    ['symlink', 5, 'new'],
  ],
  'ranges of a read': [
    ['open', 'f'],
    ['read', fd, bytes(4), 0, 5, 0],
    ['read', fd, bytes(4), -1, 1, 0],
    ['read', fd, bytes(0), 0, 1, 0],
    ['read', fd, bytes(4), 0, 1, -2],
    ['readv', fd, ['x']],
  ],
  'ranges of a write': [
    ['open', 'f', 'r+'],
    ['write', fd, bytes(4), 5],
    ['write', fd, bytes(4), 1, 4],
    ['write', fd, 5],
    ['write', fd, 'abc', 0, 'hex'],
    ['writev', fd, 'x'],
  ],
  lengths: [
    ['truncate', 'f', 1.5],
    ['truncate', 'f', '1'],
    ['open', 'f', 'r+'],
    ['ftruncate', fd, null],
  ],
  'owners and times': [
    ['chown', 'f', 'root', 0],
    ['chown', 'f', -2, 0],
    ['utimes', 'f', 'soon', 1],
    ['utimes', 'f', Number.NaN, 1],
  ],
  options: [
    ['rm', 'f', { force: 1 }],
    ['rm', 'f', null],
    ['mkdir', 'new', { recursive: 1 }],
    ['cp', 'f', 'new', { filter: 1 }],
    ['cp', 'f', 'new', { dereference: true, verbatimSymlinks: true }],
  ],
  'no callback': [({ dir }) => fs.unlink(`${dir}/f`), ({ dir }) => fs.writeFile(`${dir}/f`, 'x')],
  'a callback form throws at once': [({ dir }) => fs.writeFile(`${dir}/f`, 5, () => {})],
};

/** What once differed between the two disks on some version of Node, where no other case shows it. */
export const divergences: Cases = {
  'the copy of an empty file': [
    ['truncate', 'f'],
    ['utimes', 'f', 1, 2],
    ['copyFile', 'f', 'new'],
  ],
  "the copy of another user's file": [
    ['chown', 'f', 12, 34],
    ['copyFile', 'f', 'new'],
  ],
  // Two errors apply, and which comes first depends on the version of Linux.
  'rename of a file over its directory, with a slash': [
    ({ call, dir }) =>
      call('rename', `${dir}/d/x`, `${dir}/d/`).catch(({ code }) => ['ENOTEMPTY', 'ENOTDIR'].includes(code)),
  ],
  'an aborted stat': [
    ['stat', 'f', { signal: AbortSignal.abort() }],
    ['lstat', 'f', { signal: AbortSignal.abort() }],
  ],
  'truncate with a descriptor': [
    ['open', 'f', 'r+'],
    ({ call, opened, route }) => route !== 'promise' && call('truncate', opened[0], 2).catch(({ code }) => code),
  ],
  'cp over a file inside a tree': [
    ['writeFile', 'e/x', 'old'],
    ['open', 'e/x'],
    ['cp', 'd', 'e', { recursive: true, filter: () => true }],
    ['readFile', fd],
  ],
  'cp of a tree over its own copy': [
    ['symlink', '../x', 'd/sub/link'],
    ['unlink', 'd/sub/y'],
    ['cp', 'd', 'e', { recursive: true }],
    ['cp', 'd/sub', 'e/sub', { recursive: true, force: false, errorOnExist: true }],
    ['cp', 'd', 'e', { recursive: true }],
  ],
  'cp of a link over the same link': [
    ['symlink', 'f', 'same'],
    ['cp', 'lf', 'same'],
  ],
  'cp through the links in a tree': [
    ['symlink', '../f', 'd/link'],
    ['cp', 'd', 'new', { recursive: true, dereference: true }],
  ],
};
