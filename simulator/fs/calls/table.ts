import { present } from '../../../base/invariant.ts';
import { opensForWriting } from '../arguments.ts';
import { opendir } from '../dir.ts';
import type { FsCall } from '../forms.ts';
import { access, chmod, chown, fstat, stat, statfs, utimes } from './attributes.ts';
import { copyFile } from './copy-file.ts';
import { cp } from './copy-tree.ts';
import { close, fdatasync, fsync, ftruncate, open, read, readv, truncate, write, writev } from './descriptors.ts';
import { mkdir, mkdtemp, readdir } from './directories.ts';
import { mkdtempDisposable } from './disposable.ts';
import { link, nativeRealpath, readlink, realpath, rename, symlink, unlink } from './names.ts';
import { rm, rmdir } from './remove.ts';
import { appendFile, readFile, writeFile } from './whole-files.ts';

const FIRST = [0];
const SECOND = [1];
const BOTH = [0, 1];

function group(shape: Omit<FsCall, 'name' | 'steps'>, members: Record<string, FsCall['steps']>): [string, FsCall][] {
  return Object.entries(members).map(([name, steps]) => [name, { name, steps, ...shape }]);
}

/** Every simulated call, by the name of its callback form. */
export const CALLS: ReadonlyMap<string, FsCall> = new Map([
  ...group(
    { targets: FIRST },
    {
      access,
      opendir,
      readdir,
      readFile,
      readlink,
      realpath,
      statfs,
      'realpath.native': nativeRealpath,
      stat: stat('stat', 'follow'),
      lstat: stat('lstat', 'keep'),
    },
  ),
  ...group(
    { targets: FIRST, changes: () => FIRST },
    {
      appendFile,
      mkdir,
      mkdtemp,
      mkdtempDisposable,
      rm,
      rmdir,
      truncate,
      unlink,
      writeFile,
      chmod: chmod('chmod', 'follow'),
      chown: chown('chown', 'follow'),
      lchown: chown('lchown', 'keep'),
      utimes: utimes('utime', 'follow'),
      lutimes: utimes('lutime', 'keep'),
      fchmod: chmod('fchmod', 'descriptor'),
      fchown: chown('fchown', 'descriptor'),
      futimes: utimes('futime', 'descriptor'),
    },
  ),
  ...group({ targets: FIRST }, { close, fdatasync, fstat, fsync, ftruncate }),
  ...group({ targets: FIRST, transfers: true }, { read, readv, write, writev }),
  ...group({ targets: FIRST, changes: (args) => (opensForWriting(args[1]) ? FIRST : []) }, { open }),
  ...group({ targets: BOTH, changes: () => BOTH }, { rename }),
  ...group({ targets: BOTH, changes: () => SECOND }, { copyFile, cp, link }),
  ...group({ targets: SECOND, changes: () => SECOND }, { symlink }),
]);

export function callNamed(name: string): FsCall {
  return present(CALLS.get(name), 'the call is simulated');
}
