import type { Slot } from './effects.ts';
import type { FileRecord } from './file-record.ts';
import { isHole, type SparseView } from './holes.ts';
import type { Log } from './log.ts';
import type { SlotVersion } from './name-index.ts';
import { indexBefore } from './versions.ts';
import type { Attribute, Inode, View } from './view.ts';

/** An earlier disk with a log's effects before the cut on top, all of them kept. Crash views override what is lost. */
export class LogView implements SparseView {
  // Only declared: V8 is slow to define the fields of a class that has many subclasses.
  declare readonly base: View;
  declare readonly log: Log;
  declare readonly cut: number;

  constructor(base: View, log: Log, cut: number) {
    this.base = base;
    this.log = log;
    this.cut = cut;
  }

  lookup(directory: Inode, name: string): Inode | undefined {
    if (this.log.effects.length === 0) return this.base.lookup(directory, name);
    const versions = this.log.names.directories.get(directory.id)?.get(name);
    if (!versions) return this.lookupBefore(directory, name);
    return this.resolve(directory, name, versions, indexBefore(versions, this.cut));
  }

  list(directory: Inode, folded?: string): readonly string[] {
    const earlier = this.#isNew(directory) ? [] : this.base.list(directory, folded);
    const slots = this.log.names.directories.get(directory.id);
    if (!slots) return earlier;
    const names = earlier.filter((name) => !slots.has(name));
    const touched = folded === undefined ? slots.keys() : this.log.names.spellings(directory, folded);
    for (const name of touched) if (this.lookup(directory, name)) names.push(name);
    return names.sort();
  }

  size(file: Inode): number {
    const record = this.log.files.get(file.id);
    if (record) return this.sizeOf(record);
    return this.#isNew(file) ? 0 : this.base.size(file);
  }

  read(file: Inode, offset: number, length: number): Buffer {
    if (length === 0) return Buffer.alloc(0);
    const record = this.log.files.get(file.id);
    return record ? this.bytesOf(record, offset, length) : this.base.read(file, offset, length);
  }

  attribute(inode: Inode, key: Attribute): number {
    return this.log.attributes.get(inode, key, this.cut) ?? this.base.attribute(inode, key);
  }

  links(file: Inode): number {
    const slots = new Map<string, Slot>();
    for (const { effect } of this.log.names.changesOf.get(file.id) ?? []) {
      for (const slot of [effect.added, effect.removed]) if (slot) slots.set(`${slot.directory.id}/${slot.name}`, slot);
    }
    const isNew = this.#isNew(file);
    let links = isNew ? 0 : this.base.links(file);
    for (const { directory, name } of slots.values()) {
      if (this.lookup(directory, name)?.id === file.id) links++;
      if (!isNew && this.lookupBefore(directory, name)?.id === file.id) links--;
    }
    return links;
  }

  isHole(file: Inode, page: number): boolean {
    if (this.log.preallocated?.has(file.id)) return false;
    const record = this.log.files.get(file.id);
    return record ? this.isHoleIn(record, page) : isHole(this.base, file, page);
  }

  isPidReused(question: string): boolean {
    return this.base.isPidReused?.(question) ?? false;
  }

  /** What a name points to, given its versions up to index `last`. */
  protected resolve(directory: Inode, name: string, versions: readonly SlotVersion[], last: number): Inode | undefined {
    return last < 0 ? this.lookupBefore(directory, name) : versions[last]?.inode;
  }

  protected sizeOf(record: FileRecord): number {
    return record.sizeAt(this.cut);
  }

  protected bytesOf(record: FileRecord, offset: number, length: number): Buffer {
    return record.read(this.base, this.cut, offset, length);
  }

  protected isHoleIn(record: FileRecord, page: number): boolean {
    return record.isHole(this.base, this.cut, page);
  }

  protected lookupBefore(directory: Inode, name: string): Inode | undefined {
    return this.#isNew(directory) ? undefined : this.base.lookup(directory, name);
  }

  #isNew(inode: Inode): boolean {
    return inode.id >= this.log.firstId;
  }
}
