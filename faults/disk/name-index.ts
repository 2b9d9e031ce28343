/**
 * Names reach the disk apart from data. This keeps what each name has pointed to, and for each change the first flush
 * that makes it durable. A profile then says which kinds of flush count.
 */
import { present } from '../../base/invariant.ts';
import type { FlushEffect, NameEffect, Slot } from './effects.ts';
import { indexBefore, lastBefore, type Version } from './versions.ts';
import type { Inode } from './view.ts';
import { foldName } from './spelling.ts';

/** A name effect, with the first flush that covers each side of it. */
export interface NameChange extends Version {
  readonly effect: NameEffect;
  /** Its place among the log's name changes. */
  readonly ordinal: number;
  addedFlushedAt: number;
  removedFlushedAt: number;
  /** If this gave a new inode the name that it had at its first flush, or at one of something new beneath it. */
  ownerFlushedAt: number;
  /** The first flush of the file that it names or, for a new directory, of a file that was named in it. */
  fileFlushedAt: number;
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
  readonly byFile: number;
}

const NOTHING_FLUSHED: FlushedPrefix = { at: -1, byDirectory: 0, byOwner: 0, byFile: 0 };

/** Everything that each name has pointed to in one log. */
export class NameIndex {
  readonly directories: Map<number, Map<string, SlotVersion[]>> = new Map();
  readonly prefixes: FlushedPrefix[] = [];
  /** By inode id: the changes that give or take one of its names. */
  readonly changesOf: Map<number, NameChange[]> = new Map();
  /** Whether a name has changed on the second device. */
  hasTemporary = false;
  readonly #unflushed = new Map<number, SlotVersion[]>();
  /** By inode id: the creation of each inode that was never flushed, and then its renames. */
  readonly #newborn = new Map<number, NameChange[]>();
  /** By directory id and folded name. Only a system that ignores case asks for it. */
  #spellings: Map<string, string[]> | undefined;
  #count = 0;

  add(at: number, effect: NameEffect): void {
    const change: NameChange = {
      at,
      effect,
      ordinal: this.#count++,
      addedFlushedAt: Infinity,
      removedFlushedAt: Infinity,
      ownerFlushedAt: Infinity,
      fileFlushedAt: Infinity,
    };
    const { inode, added, removed, replaced } = effect;
    if (inode.isTemporary) this.hasTemporary = true;
    if (added) this.#set(added, { at, change, side: 'added', inode });
    if (removed) this.#set(removed, { at, change, side: 'removed', inode: effect.exchanged ? replaced : undefined });
    const newborn = this.#newborn.get(inode.id);
    if (added && effect.born) this.#newborn.set(inode.id, [change]);
    else if (added && removed && newborn && isSameSlot(slotGivenBy(newborn.at(-1)), removed)) newborn.push(change);
    append(this.changesOf, inode.id, change);
    if (replaced) append(this.changesOf, replaced.id, change);
  }

  /** Records a successful flush of one inode, or of everything. */
  flush(at: number, { inode, call, overlapped }: FlushEffect): void {
    const covers = at - overlapped;
    let { byDirectory, byOwner, byFile } = this.prefixes.at(-1) ?? NOTHING_FLUSHED;
    for (const id of inode ? [inode.id] : this.#unflushed.keys()) {
      const unflushed = this.#unflushed.get(id) ?? [];
      for (const { change, side } of unflushed.splice(0, indexBefore(unflushed, covers) + 1)) {
        // A rename's old name is never gone without the new one being there.
        change.addedFlushedAt = Math.min(change.addedFlushedAt, at);
        if (side === 'removed') change.removedFlushedAt = at;
        byDirectory = Math.max(byDirectory, change.ordinal + 1);
      }
    }
    for (let owner = inode; owner;) {
      const namings = this.#newborn.get(owner.id) ?? [];
      const naming = lastBefore(namings, covers);
      const creation = namings[0];
      if (!creation || !naming) break;
      naming.ownerFlushedAt = at;
      // A journal need not commit a rename for the sake of fdatasync.
      if (owner === inode) byOwner = Math.max(byOwner, (call === 'fdatasync' ? creation : naming).ordinal + 1);
      this.#newborn.delete(owner.id);
      owner = slotGivenBy(naming).directory;
    }
    if (inode?.kind === 'file') byFile = Math.max(byFile, this.#flushNamesOf(inode, at, covers));
    // The other device's journal commits nothing of this one's.
    if (!inode?.isTemporary) this.prefixes.push({ at, byDirectory, byOwner, byFile });
  }

  /** The names of a directory's slots that fold to this one. */
  spellings(directory: Inode, folded: string): readonly string[] {
    if (!this.#spellings) {
      this.#spellings = new Map();
      for (const [id, slots] of this.directories)
        for (const name of slots.keys()) append(this.#spellings, `${id}/${foldName(name)}`, name);
    }
    return this.#spellings.get(`${directory.id}/${folded}`) ?? [];
  }

  /** Returns the length of the prefix that holds all the names that the file was given. */
  #flushNamesOf(file: Inode, at: number, covers: number): number {
    const changes = this.changesOf.get(file.id) ?? [];
    let length = 0;
    for (let index = indexBefore(changes, covers); index >= 0; index--) {
      const change = present(changes[index], 'the index is that of a change');
      if (change.fileFlushedAt < at) break;
      if (change.effect.inode.id !== file.id || !change.effect.added) continue;
      change.fileFlushedAt = at;
      length ||= change.ordinal + 1;
      this.#flushCreationOf(change.effect.added.directory, at);
    }
    return length;
  }

  /** A name cannot be kept in a directory that was never made. */
  #flushCreationOf(directory: Inode, at: number): void {
    for (let made = this.changesOf.get(directory.id)?.[0]; made?.effect.born && made.fileFlushedAt > at;) {
      made.fileFlushedAt = at;
      made = this.changesOf.get(slotGivenBy(made).directory.id)?.[0];
    }
  }

  #set({ directory, name }: Slot, version: SlotVersion): void {
    let slots = this.directories.get(directory.id);
    if (!slots) this.directories.set(directory.id, (slots = new Map()));
    if (this.#spellings && !slots.has(name)) append(this.#spellings, `${directory.id}/${foldName(name)}`, name);
    append(slots, name, version);
    append(this.#unflushed, directory.id, version);
  }
}

function slotGivenBy(naming: NameChange | undefined): Slot {
  return present(naming?.effect.added, 'a creation or a rename gives a name');
}

function isSameSlot(a: Slot, b: Slot): boolean {
  return a.directory.id === b.directory.id && a.name === b.name;
}

function append<Key, Value>(lists: Map<Key, Value[]>, key: Key, value: Value): void {
  const list = lists.get(key);
  if (list) list.push(value);
  else lists.set(key, [value]);
}
