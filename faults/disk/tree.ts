import { present } from '../../base/invariant.ts';
import { DIR_NAME, ROOT, type Inode, type View } from './view.ts';

export interface TreeEntry {
  /** Relative to `dir`, as a byte string. */
  readonly path: string;
  readonly inode: Inode;
}

/** Everything under `dir`, parents first. This decides every name. */
export function* walk(view: View): Generator<TreeEntry> {
  const dir = view.lookup(ROOT, DIR_NAME);
  if (dir) yield* walkFrom(view, dir, '', []);
}

function* walkFrom(view: View, directory: Inode, prefix: string, above: readonly number[]): Generator<TreeEntry> {
  // Renames that survive independently can leave a directory inside itself.
  if (above.includes(directory.id)) return;
  for (const name of view.list(directory)) {
    const inode = present(view.lookup(directory, name), 'a listed name exists');
    yield { path: prefix + name, inode };
    if (inode.kind === 'directory') yield* walkFrom(view, inode, `${prefix}${name}/`, [...above, directory.id]);
  }
}

export function textOfName(byteString: string): string {
  return Buffer.from(byteString, 'latin1').toString();
}
