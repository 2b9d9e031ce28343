/** Which files a command changes. Only those need to be compared, however large the working folder is. */
import { posix } from 'node:path';
import picomatch from 'picomatch';
import type { Disk } from '../faults/disk/disk.ts';
import type { Effect } from '../faults/disk/effects.ts';
import { inodeAt, textOfName, walk } from '../faults/disk/tree.ts';
import type { Inode, View } from '../faults/disk/view.ts';

const IN_CACHE = /(^|\/)(\.?caches?|_cacache|__pycache__)(\/|$)/i;
const LOG_NAME = /\.log$|(^|\/)_?logs?\//i;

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

/**
 * Whether these runs only ever add to the end of a file. Any new file is written so, and counts only if a later run adds
 * to it, or its name says that it is a log.
 */
export function isOnlyAppendedTo(path: string, runs: readonly Disk[]): boolean {
  let grows = false;
  for (const run of runs) {
    const [old, file] = [inodeAt(run.base, path), inodeAt(run, path)];
    if (!old && !file) continue;
    if (file?.kind !== 'file' || (old && old.id !== file.id)) return false;
    const changes = run.log.effects.filter((effect) => effect.type !== 'refusal' && effect.inode?.id === file.id);
    if (changes.some(rewrites)) return false;
    grows ||= (old !== undefined || LOG_NAME.test(path)) && changes.some(({ type }) => type === 'write');
  }
  return grows;
}

function rewrites(effect: Effect): boolean {
  if (effect.type === 'write') return effect.offset !== effect.sizeBefore;
  return effect.type === 'name' ? !effect.born : effect.call === 'truncate';
}
