import { posix } from 'node:path';
import { present } from '../../base/invariant.ts';
import { DIR_NAME, HOME_NAME, ROOT, TEMPORARY_NAME, type Inode, type View } from './view.ts';

export interface TreeEntry {
  /** Relative to `dir`, or starting with the label of another folder, as a byte string. */
  readonly path: string;
  readonly inode: Inode;
}

/** What people call the folders that a disk with a home has beside `dir`. */
export const LABELS: ReadonlyMap<string, string> = new Map([
  [HOME_NAME, '~'],
  [TEMPORARY_NAME, '$TMPDIR'],
]);

/** Everything under `dir` and those folders, parents first, but for real files that nobody looked at. This decides every name. */
export function* walk(view: View): Generator<TreeEntry> {
  const dir = view.lookup(ROOT, DIR_NAME);
  if (dir) yield* walkFrom(view, dir, '', []);
  for (const [name, label] of LABELS) {
    const folder = view.lookup(ROOT, name);
    if (folder) yield* walkFrom(view, folder, `${label}/`, []);
  }
}

function* walkFrom(view: View, directory: Inode, prefix: string, above: readonly number[]): Generator<TreeEntry> {
  // Renames that survive independently can leave a directory inside itself.
  if (above.includes(directory.id)) return;
  for (const name of view.list(directory)) {
    if (directory.isUnseen?.(name)) continue;
    const inode = present(view.lookup(directory, name), 'a listed name exists');
    yield { path: prefix + name, inode };
    if (inode.kind === 'directory') yield* walkFrom(view, inode, `${prefix}${name}/`, [...above, directory.id]);
  }
}

/** What a path that `walk` gave holds. It follows no link. */
export function inodeAt(view: View, path: string): Inode | undefined {
  let inode: Inode | undefined = ROOT;
  for (const name of fromRoot(path).split('/'))
    inode = inode?.kind === 'directory' ? view.lookup(inode, name) : undefined;
  return inode;
}

/** A path that `walk` gave, from the disk's root. */
export function fromRoot(path: string): string {
  const [folder, label] = [...LABELS].find(([, it]) => path.startsWith(`${it}/`)) ?? [];
  return label ? folder + path.slice(label.length) : `${DIR_NAME}/${path}`;
}

export function textOfName(byteString: string): string {
  return Buffer.from(byteString, 'latin1').toString();
}

/** The path of these names, which start in the disk's root, as people read it. */
export function textOfNames(names: readonly string[]): string {
  const label = LABELS.get(names[0] ?? '');
  const path = label ? [label, ...names.slice(1)].join('/') : posix.relative(`/${DIR_NAME}`, `/${names.join('/')}`);
  return textOfName(path) || '.';
}
