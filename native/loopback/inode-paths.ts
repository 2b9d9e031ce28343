import { present } from '../../base/invariant.ts';
import type { Slot } from '../../faults/disk/effects.ts';
import { ROOT, type Inode } from '../../faults/disk/view.ts';
import { realPath } from '../real-folder.ts';

/** Where each inode of a log is on the real filesystem now. An effect's own `path` is only text for people. */
export class InodePaths {
  readonly #root: Buffer;
  readonly #slots = new Map<number, Slot[]>();

  constructor(root: string) {
    this.#root = Buffer.from(root);
  }

  move({ id }: Inode, from: Slot | undefined, to: Slot | undefined): void {
    const isFrom = ({ directory, name }: Slot): boolean => directory.id === from?.directory.id && name === from.name;
    const others = (this.#slots.get(id) ?? []).filter((slot) => !isFrom(slot));
    this.#slots.set(id, to ? [...others, to] : others);
  }

  /** One of the inode's paths, if it has any. */
  pathOf(id: number): Buffer | undefined {
    const slot = this.#slots.get(id)?.[0];
    return id === ROOT.id ? this.#root : slot && this.pathAt(slot);
  }

  pathAt({ directory, name }: Slot): Buffer {
    return Buffer.concat([
      present(this.pathOf(directory.id), 'a directory with entries has a name'),
      realPath(`/${name}`),
    ]);
  }
}
