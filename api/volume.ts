import { posix } from 'node:path';
import type { Volume } from 'memfs';
import { textOfName, walk } from '../faults/disk/tree.ts';
import type { View } from '../faults/disk/view.ts';

/** A copy of what lies under `dir`, as the root of a memfs volume. A simulated home is its folder `~`. */
export async function volumeOf(view: View): Promise<Volume> {
  const volume = new (await import('memfs')).Volume();
  const firstNames = new Map<number, string>();
  for (const entry of walk(view)) {
    const { inode } = entry;
    const path = `/${textOfName(entry.path)}`;
    const mode = view.attribute(inode, 'mode');
    // The other folders have no entry of their own.
    volume.mkdirSync(posix.dirname(path), { recursive: true });
    const firstName = firstNames.get(inode.id);
    if (inode.kind === 'directory') volume.mkdirSync(path, { mode });
    else if (inode.kind === 'symlink') volume.symlinkSync(textOfName(inode.target ?? ''), path);
    else if (firstName) volume.linkSync(firstName, path);
    else volume.writeFileSync(path, Buffer.from(view.read(inode, 0, view.size(inode))), { mode });
    firstNames.set(inode.id, firstName ?? path);
  }
  return volume;
}
