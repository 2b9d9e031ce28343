import { present } from '../../base/invariant.ts';
import { AttributeIndex } from './attribute-index.ts';
import type { Effect, FlushEffect, ResizeEffect, WriteEffect } from './effects.ts';
import { FileRecord } from './file-record.ts';
import { NameIndex } from './name-index.ts';

/** The effects since the disk last lost its page cache, indexed so that any cut can be read without a copy. */
export class Log {
  /** Inodes from this id on were made in this log, so no earlier disk knows them. */
  readonly firstId: number;
  readonly effects: Effect[] = [];
  /** The ids of the files that were given blocks ahead of their writes. */
  preallocated: Set<number> | undefined;
  /** By inode. */
  sharedErrors: Map<number, readonly string[]> | undefined;
  // Most recoveries write nothing, and should not pay for the indexes.
  #names: NameIndex | undefined;
  #files: Map<number, FileRecord> | undefined;
  #attributes: AttributeIndex | undefined;

  constructor(firstId: number) {
    this.firstId = firstId;
  }

  get names(): NameIndex {
    return (this.#names ??= new NameIndex());
  }

  get files(): Map<number, FileRecord> {
    return (this.#files ??= new Map());
  }

  get attributes(): AttributeIndex {
    return (this.#attributes ??= new AttributeIndex());
  }

  add(effect: Effect): void {
    const at = this.effects.length;
    this.effects.push(effect);
    this.attributes.add(at, effect);
    if (effect.type === 'name') this.names.add(at, effect);
    else if (effect.type === 'write') this.#file(effect).write(at, effect);
    else if (effect.type === 'resize') this.#file(effect).resize(at, effect.size);
    else if (effect.type === 'flush') this.#flush(at, effect);
    else if (effect.type === 'attributes' && effect.call === 'fallocate')
      (this.preallocated ??= new Set()).add(effect.inode.id);
  }

  /** A new log of the effects before the cut. A boot after a kill goes on in it, since nothing was flushed. */
  upTo(cut: number): Log {
    const log = new Log(this.firstId);
    for (let at = 0; at < cut; at++) log.add(present(this.effects[at], 'a cut lies within its log'));
    return log;
  }

  /** Puts another effect in the place of each. No view may have been made of this log yet. */
  rewrite(replacement: (effect: Effect) => Effect): void {
    const effects = this.effects.splice(0);
    this.#names = new NameIndex();
    this.#attributes = new AttributeIndex();
    this.files.clear();
    this.sharedErrors = undefined;
    for (const effect of effects) this.add(replacement(effect));
  }

  #file({ inode, sizeBefore }: WriteEffect | ResizeEffect): FileRecord {
    let file = this.files.get(inode.id);
    if (!file) this.files.set(inode.id, (file = new FileRecord(inode, sizeBefore)));
    return file;
  }

  #flush(at: number, effect: FlushEffect): void {
    if (effect.outcome === 'dropped') return;
    if (effect.sharedError && effect.inode) {
      const errors = (this.sharedErrors ??= new Map<number, readonly string[]>());
      errors.set(effect.inode.id, [...(errors.get(effect.inode.id) ?? []), effect.sharedError]);
    }
    if (effect.inode) this.files.get(effect.inode.id)?.flush(at, effect);
    else for (const file of this.files.values()) file.flush(at, effect);
    if (effect.outcome === 'done') this.names.flush(at, effect);
  }
}
