/** Which files a command changes. Only those need to be compared, however large the working folder is. */
import { posix } from 'node:path';
import picomatch from 'picomatch';
import type { Disk } from '../faults/disk/disk.ts';
import type { Effect } from '../faults/disk/effects.ts';
import { inodeAt, textOfName, walk } from '../faults/disk/tree.ts';
import type { Inode, View } from '../faults/disk/view.ts';

const IN_CACHE = /(^|\/)(\.?caches?|_cacache|__pycache__)(\/|$)/i;

/** The files and directories whose content or name an effect changes. */
export function changedBy(effect: Effect): Inode[] {
  if (effect.type === 'write' || effect.type === 'resize') return [effect.inode];
  if (effect.type !== 'name') return [];
  return effect.replaced ? [effect.inode, effect.replaced] : [effect.inode];
}

/** The paths at which a view has these inodes, with all that lies in those that are directories. */
export function pathsOf(view: View, ids: ReadonlySet<number>): string[] {
  const paths = new Set<string>();
  const addTree = (path: string, inode: Inode): void => {
    paths.add(path);
    for (const name of inode.kind === 'directory' ? view.list(inode) : []) {
      const child = view.lookup(inode, name);
      if (child) addTree(`${path}/${name}`, child);
    }
  };
  for (const { path, inode } of walk(view))
    if (ids.has(inode.id) && !paths.has(path) && !inode.isTemporary) addTree(path, inode);
  return [...paths];
}

/** Whether a path matches `--scratch`, lies in a folder that does, or lies in a cache. */
export function scratchMatcher(patterns: readonly string[]): (path: string) => boolean {
  const matchers = patterns.map((given) => {
    const pattern = given.replace(/^\.\/|\/$/g, '');
    return picomatch(pattern, { dot: true, basename: !pattern.includes('/') });
  });
  const matches = (path: string): boolean =>
    path !== '.' && (matchers.some((matcher) => matcher(path)) || matches(posix.dirname(path)));
  return (path) => IN_CACHE.test(posix.dirname(path)) || matches(textOfName(path));
}

/** Whether these runs only ever add to the end of a file, and one of them to a file that was there. */
export function isOnlyAppendedTo(path: string, runs: readonly Disk[]): boolean {
  let grows = false;
  for (const run of runs) {
    const [old, file] = [inodeAt(run.base, path), inodeAt(run, path)];
    if (file?.kind !== 'file' || (old && old.id !== file.id)) return false;
    for (const effect of run.log.effects) {
      if (effect.type === 'refusal' || effect.inode?.id !== file.id) continue;
      const appends = effect.type === 'write' && effect.offset === effect.sizeBefore;
      const isRewrite = old && effect.call === 'truncate';
      if (
        isRewrite ||
        (!appends && changedBy(effect).length > 0 && effect.call !== 'create' && effect.call !== 'truncate')
      )
        return false;
      grows ||= appends && old !== undefined;
    }
  }
  return grows;
}
