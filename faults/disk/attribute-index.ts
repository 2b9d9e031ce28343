import type { Attributes, Effect } from './effects.ts';
import { lastBefore, type Version } from './versions.ts';
import type { Attribute, Inode } from './view.ts';

interface AttributeVersion extends Version {
  readonly value: number;
}

type Versions = Partial<Record<Attribute, AttributeVersion[]>>;

/** Every mode, owner and time that each inode has had in one log. */
export class AttributeIndex {
  readonly #inodes = new Map<number, Versions>();

  get(inode: Inode, key: Attribute, cut: number): number | undefined {
    const versions = this.#inodes.get(inode.id)?.[key];
    return versions && lastBefore(versions, cut)?.value;
  }

  add(at: number, effect: Effect): void {
    const now = { at, value: effect.time };
    if (effect.type === 'write' || effect.type === 'resize') {
      this.#modify(effect.inode, now);
    } else if (effect.type === 'attributes') {
      this.#setAll(effect.inode, at, effect.values);
      this.#set(effect.inode, 'ctime', now);
    } else if (effect.type === 'name') {
      if (effect.born) this.#setAll(effect.inode, at, effect.born);
      if (effect.added) this.#modify(effect.added.directory, now);
      if (effect.removed) this.#modify(effect.removed.directory, now);
      this.#set(effect.inode, 'ctime', now);
    }
  }

  #modify(inode: Inode, now: AttributeVersion): void {
    this.#set(inode, 'mtime', now);
    this.#set(inode, 'ctime', now);
  }

  #setAll(inode: Inode, at: number, values: Attributes): void {
    for (const key in values) {
      const value = values[key as Attribute];
      if (value !== undefined) this.#set(inode, key as Attribute, { at, value });
    }
  }

  #set(inode: Inode, key: Attribute, version: AttributeVersion): void {
    let all = this.#inodes.get(inode.id);
    if (!all) this.#inodes.set(inode.id, (all = {}));
    const versions = all[key];
    if (!versions) all[key] = [version];
    else if (versions.at(-1)?.value !== version.value) versions.push(version);
  }
}
