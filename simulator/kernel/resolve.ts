import { present } from '../../base/invariant.ts';
import { textOfName } from '../../faults/disk/tree.ts';
import { ROOT, type Inode } from '../../faults/disk/view.ts';
import { fail, type ErrnoCode } from './errno.ts';
import type { Kernel } from './kernel.ts';
import { NAME_MAX, namesOf, onDisk, type KernelPath } from './path.ts';
import { SEARCH, type Permissions } from './permissions.ts';
import { otherSpelling } from './spelling.ts';
import { NotSimulated } from './not-simulated.ts';

const MOST_LINKS_FOLLOWED = 40;

/** A name that a walk reached, with the way back to the root. */
export interface Dentry {
  readonly parent: Dentry | undefined;
  readonly name: string;
  /** Nothing when only the last name is missing. */
  readonly inode: Inode | undefined;
  /** Whether the path, or the link that it ended in, ends in a slash. */
  readonly slash: boolean;
  /** Set when the path ends in no name of its own, so that nothing can be made or removed there. */
  readonly ending: '.' | '..' | 'root' | undefined;
}

/** What to do with a symbolic link in last place. `keep` still follows one before a slash, `create` follows only one that is not, and `entry` never does. */
export type LastLink = 'follow' | 'keep' | 'create' | 'entry';

const TOP: Dentry = { parent: undefined, name: '', inode: ROOT, slash: false, ending: 'root' };

/** Walks a path as Linux does. A failure is returned, since throwing costs more than the walk. */
export function walk(
  kernel: Kernel,
  path: KernelPath,
  lastLink: LastLink,
  user: Permissions = kernel.user,
): Dentry | ErrnoCode {
  if (path.tooLong) return 'ENAMETOOLONG';
  let { names, slash } = path;
  let place = TOP;
  let followed = 0;
  for (let index = 0; index < names.length; index++) {
    const directory = place.inode;
    if (!directory) return 'ENOENT';
    if (directory.kind !== 'directory') return 'ENOTDIR';
    if (!user.allows(directory, SEARCH)) return 'EACCES';
    let name = present(names[index], 'the index is that of a name');
    const isLast = index === names.length - 1;
    if (name === '.' || name === '..') {
      if (name === '..') place = place.parent ?? refuseEscape(kernel, path, name);
      if (isLast) return { ...place, ending: name };
      continue;
    }
    if (name.length > NAME_MAX) return 'ENAMETOOLONG';
    let inode = kernel.disk.lookup(directory, name);
    const stored = inode ? undefined : otherSpelling(kernel, directory, name);
    if (stored !== undefined) {
      name = stored;
      inode = kernel.disk.lookup(directory, stored);
    }
    if (inode?.kind !== 'symlink' || (isLast && (lastLink === 'entry' || lastLink === (slash ? 'create' : 'keep')))) {
      place = { parent: place, name, inode, slash: isLast && slash, ending: undefined };
      continue;
    }
    if (++followed > MOST_LINKS_FOLLOWED) return 'ELOOP';
    const target = present(inode.target, 'a symbolic link has a target');
    const isAbsolute = target.startsWith('/');
    const inserted = isAbsolute
      ? (onDisk(target, kernel.binds) ?? refuseEscape(kernel, path, target)).names
      : namesOf(target);
    if (isAbsolute) place = TOP;
    if (isLast) slash ||= target.endsWith('/');
    names = [...inserted, ...names.slice(index + 1)];
    index = -1;
  }
  return place;
}

export function placeOf(kernel: Kernel, path: KernelPath, lastLink: LastLink): Dentry {
  const place = walk(kernel, path, lastLink);
  return typeof place === 'string' ? fail(place) : place;
}

/** What a walk found, if it found something that the path may name. */
export function found(place: Dentry | ErrnoCode): Inode | ErrnoCode {
  if (typeof place === 'string') return place;
  if (!place.inode) return 'ENOENT';
  return place.slash && place.inode.kind !== 'directory' ? 'ENOTDIR' : place.inode;
}

export function existing(place: Dentry | ErrnoCode): Inode {
  const inode = found(place);
  return typeof inode === 'string' ? fail(inode) : inode;
}

export function inodeAt(kernel: Kernel, path: KernelPath, lastLink: LastLink = 'follow'): Inode {
  return existing(walk(kernel, path, lastLink));
}

function refuseEscape(kernel: Kernel, path: KernelPath, through: string): never {
  return kernel.refuse(
    new NotSimulated(
      `The path ${path.text} leaves the simulated disk through a symbolic link (${textOfName(through)}).`,
      "Copy the link's target under `dir` in `setup`, or set `native: true`.",
    ),
  );
}
