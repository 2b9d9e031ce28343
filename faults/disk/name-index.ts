import type { NameEffect, Slot } from './effects.ts';
import type { Version } from './versions.ts';
import type { Inode } from './view.ts';

/** A name effect, with the first flush that covers each side of it. */
export interface NameChange extends Version {
  readonly effect: NameEffect;
  /** Its place among the log's name changes. */
  readonly ordinal: number;
  addedFlushedAt: number;
  removedFlushedAt: number;
  /** For a creation: the first flush of the new inode, or of something new beneath it. */
  ownerFlushedAt: number;
}

export interface SlotVersion extends Version {
  readonly change: NameChange;
  readonly side: 'added' | 'removed';
  readonly inode: Inode | undefined;
}

/** How many of the log's first name changes a flush covers, where names persist in order. */
interface FlushedPrefix extends Version {
  readonly byDirectory: number;
  readonly byOwner: number;
}

/** Everything that each name has pointed to in one log. */
export class NameIndex {
  readonly directories: Map<number, Map<string, SlotVersion[]>> = new Map();
  readonly prefixes: FlushedPrefix[] = [];
  /** By inode id: the changes that give or take one of its names. */
  readonly changesOf: Map<number, NameChange[]> = new Map();
  readonly #unflushed = new Map<number, SlotVersion[]>();
  readonly #unflushedBirths = new Map<number, NameChange>();
  #count = 0;

  add(at: number, effect: NameEffect): void {
    const change: NameChange = {
      at,
      effect,
      ordinal: this.#count++,
      addedFlushedAt: Infinity,
      removedFlushedAt: Infinity,
      ownerFlushedAt: Infinity,
    };
    const { inode, added, removed, replaced } = effect;
    if (added) this.#set(added, { at, change, side: 'added', inode });
    if (removed) this.#set(removed, { at, change, side: 'removed', inode: effect.exchanged ? replaced : undefined });
    if (added && effect.born) this.#unflushedBirths.set(inode.id, change);
    append(this.changesOf, inode.id, change);
    if (replaced) append(this.changesOf, replaced.id, change);
  }

  /** Records a successful flush of one inode, or of everything. */
  flush(at: number, inode: Inode | undefined): void {
    let { byDirectory, byOwner } = this.prefixes.at(-1) ?? { byDirectory: 0, byOwner: 0 };
    for (const id of inode ? [inode.id] : this.#unflushed.keys()) {
      for (const { change, side } of this.#unflushed.get(id) ?? []) {
        // A rename's old name is never gone without the new one being there.
        change.addedFlushedAt = Math.min(change.addedFlushedAt, at);
        if (side === 'removed') change.removedFlushedAt = at;
        byDirectory = Math.max(byDirectory, change.ordinal + 1);
      }
      this.#unflushed.delete(id);
    }
    let birth = inode && this.#unflushedBirths.get(inode.id);
    while (birth) {
      birth.ownerFlushedAt = at;
      byOwner = Math.max(byOwner, birth.ordinal + 1);
      this.#unflushedBirths.delete(birth.effect.inode.id);
      birth = this.#unflushedBirths.get(birth.effect.added!.directory.id);
    }
    this.prefixes.push({ at, byDirectory, byOwner });
  }

  #set({ directory, name }: Slot, version: SlotVersion): void {
    let slots = this.directories.get(directory.id);
    if (!slots) this.directories.set(directory.id, (slots = new Map()));
    append(slots, name, version);
    append(this.#unflushed, directory.id, version);
  }
}

export function append<Key, Value>(lists: Map<Key, Value[]>, key: Key, value: Value): void {
  const list = lists.get(key);
  if (list) list.push(value);
  else lists.set(key, [value]);
}
