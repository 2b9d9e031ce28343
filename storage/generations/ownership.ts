// A commit links the files of the generation before it, and Linux lets a user link only files that are theirs. So one
// file left by root would stop every later commit of the store's owner.
import type * as nodeFs from 'node:fs';
import { dirname } from 'node:path';
import { ignoring, systemCode } from '../errors.ts';
import { ABSENT, CALLS } from './files.ts';
import type { FileSystem } from './files.ts';
import { CURRENT } from './site.ts';

type Call = (...args: unknown[]) => unknown;
type Chown = Partial<Pick<typeof nodeFs, 'fchownSync' | 'lchownSync'>>;

/** Where owners cannot be changed, the owner's next commit names the cause. */
const CANNOT_CHOWN = ['EPERM', 'EINVAL', 'ENOTSUP', 'ENOSYS'];

function wrapping(fs: FileSystem, around: (call: Call, args: unknown[]) => unknown): FileSystem {
  const wrap = (name: keyof FileSystem): Call => {
    const call: Call = (...args) => (fs[name] as Call)(...args);
    return (...args) => around(call, args);
  };
  return Object.fromEntries(CALLS.map((name) => [name, wrap(name)])) as unknown as FileSystem;
}

function givingTo(fs: FileSystem & Chown, { uid, gid }: nodeFs.Stats): FileSystem {
  const openSync = (path: string, flags: string | number): number => {
    if (typeof flags === 'number' || flags.startsWith('r')) return fs.openSync(path, flags);
    // Only what this call creates is given away: a name that is already there may be a link to anything.
    const fd = ignoring(flags.includes('x') ? [] : ['EEXIST'], () => fs.openSync(path, `${flags[0]}x`));
    if (fd === undefined) return fs.openSync(path, flags);
    try {
      ignoring(CANNOT_CHOWN, () => fs.fchownSync?.(fd, uid, gid));
    } catch (error) {
      fs.closeSync(fd);
      throw error;
    }
    return fd;
  };
  const mkdirSync = (path: string, options?: nodeFs.MakeDirectoryOptions): string | undefined => {
    const made = fs.mkdirSync(path, options);
    // Only the store's own directory is made that way, and it has its owner already.
    if (!options?.recursive) ignoring(CANNOT_CHOWN, () => fs.lchownSync?.(path, uid, gid));
    return made;
  };
  return { ...wrapping(fs, (call, args) => call(...args)), openSync, mkdirSync } as FileSystem;
}

const quoted = (path: string): string => `'${path.replaceAll("'", String.raw`'\''`)}'`;

function namingOwners(fs: FileSystem, dir: string, user: number): FileSystem {
  const explain = (error: Error, path: string): void => {
    for (let at = path; at.startsWith(dir) && at !== dirname(at); at = dirname(at)) {
      const owner = ignoring('any', () => fs.statSync(at).uid);
      if (owner === undefined) continue;
      if (owner === user) return;
      const cause = `${at} belongs to ${owner === 0 ? 'root' : `user ${owner}`}, and this process is user ${user}`;
      error.message = `${cause}; run as the store's owner, or have root run: chown -R ${user} ${quoted(dir)} (${error.message})`;
      return;
    }
  };
  return wrapping(fs, (call, args) => {
    try {
      return call(...args);
    } catch (error) {
      const [path] = args;
      if (typeof path === 'string' && ['EPERM', 'EACCES'].includes(systemCode(error) ?? ''))
        explain(error as Error, path);
      throw error;
    }
  });
}

/** For root, an `fs` that gives what it creates to the store's owner. For others, one that explains a refusal. */
export function mindingOwners(fs: FileSystem, dir: string): FileSystem {
  const user = process.geteuid?.();
  if (user === undefined) return fs;
  if (user !== 0) return namingOwners(fs, dir, user);
  // A volume's top directory is often root's, with the store's files in it the service's.
  const candidates = [`${dir}/${CURRENT}`, dir].map((path) => ignoring(ABSENT, () => fs.statSync(path)));
  const owner = candidates.find((stats) => stats && stats.uid !== 0);
  return owner ? givingTo(fs, owner) : fs;
}
