import * as fs from 'node:fs';
import { realPath } from '../real-folder.ts';

const ASIDE = '.powercut-aside';

/**
 * tmpfs lists a directory by when each name was made, so a restored folder would differ from a live one with the same
 * files. This makes both list their names sorted, as the simulated disk does.
 */
export class EntryOrder {
  /** The orders of renaming that may still work, as "last name first". Kernels differ, and ext4 goes by a hash. */
  readonly #ways = [true, false];

  /** Sorts one directory, and gives whether that took any renaming. The path is a byte string. */
  sort(path: string): boolean {
    const entries = this.#ways.length > 0 ? listed(path) : [];
    if (isSorted(entries)) return false;
    this.#rename(path, entries);
    return true;
  }

  /** Nothing else may be at work under the path. */
  sortTree(path: string): void {
    if (this.#ways.length === 0) return;
    try {
      const entries = listed(path);
      if (!isSorted(entries)) this.#rename(path, entries);
      for (const entry of entries) if (entry.isDirectory()) this.sortTree(`${path}/${entry.name}`);
    } catch (error) {
      // What cannot be listed has no order to see.
      if ((error as NodeJS.ErrnoException).code !== 'EACCES') throw error;
    }
  }

  #rename(path: string, entries: readonly fs.Dirent[]): void {
    const names = entries.map(({ name }) => name).sort();
    const { mode } = fs.statSync(realPath(path));
    const aside = realPath(`${path}/${ASIDE}`);
    fs.chmodSync(realPath(path), mode | 0o700);
    for (; this.#ways.length > 0; this.#ways.shift()) {
      for (const name of this.#ways[0] ? [...names].reverse() : names) {
        fs.renameSync(realPath(`${path}/${name}`), aside);
        fs.renameSync(aside, realPath(`${path}/${name}`));
      }
      if (isSorted(listed(path))) break;
    }
    fs.chmodSync(realPath(path), mode);
  }
}

/** In the kernel's order, which `readdirSync` hides. */
function listed(path: string): fs.Dirent[] {
  const directory = fs.opendirSync(realPath(path), { encoding: 'latin1' });
  try {
    const entries: fs.Dirent[] = [];
    for (let entry = directory.readSync(); entry; entry = directory.readSync()) entries.push(entry);
    return entries;
  } finally {
    directory.closeSync();
  }
}

function isSorted(entries: readonly fs.Dirent[]): boolean {
  return entries.every(({ name }, at) => (entries[at - 1]?.name ?? '') < name);
}
