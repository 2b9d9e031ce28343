/** A message holds copies, and no functions. The disk relies on one object for each inode, and on Buffers for bytes. */
import type { Effect, Slot } from '../../faults/disk/effects.ts';
import { ROOT, type Inode } from '../../faults/disk/view.ts';

/** An inode in a message. */
type SentInode = Inode & { readonly isReadThrough?: true };

export class Arrivals {
  readonly #inodes = new Map<string, Inode>([[keyOf(ROOT), ROOT]]);
  readonly #earlier: Arrivals | undefined;
  readonly #isUnseen: ((directory: Inode, name: string) => boolean) | undefined;

  /** `isUnseen` stands in for the function of that name on a real directory that is read through. */
  constructor(earlier?: Arrivals, isUnseen?: (directory: Inode, name: string) => boolean) {
    this.#earlier = earlier;
    this.#isUnseen = isUnseen ?? (earlier && earlier.#isUnseen);
  }

  readonly inode = (copy: SentInode): Inode => {
    const key = keyOf(copy);
    const known = this.#inodes.get(key) ?? (this.#earlier && this.#earlier.#inodes.get(key));
    if (known) return known;
    const isUnseen = copy.isReadThrough && this.#isUnseen;
    const inode = isUnseen ? { ...copy, isUnseen: (name: string): boolean => isUnseen(copy, name) } : copy;
    this.#inodes.set(key, inode);
    return inode;
  };

  effect(copy: Effect): Effect {
    return rebuilt(copy, this.inode, asBuffer);
  }
}

/** Another run may give the same id to something else. */
function keyOf({ id, kind, isTemporary, target }: Inode): string {
  return `${id} ${kind} ${isTemporary} ${target}`;
}

export function asBuffer({ buffer, byteOffset, byteLength }: Uint8Array): Buffer {
  return Buffer.from(buffer, byteOffset, byteLength);
}

export function inodeForSending(inode: Inode): SentInode {
  if (!inode.isUnseen) return inode;
  const { isUnseen: _, ...plain } = inode;
  return { ...plain, isReadThrough: true };
}

/** A small Buffer lies in a pool, all of which a message would copy. */
export function forSending(effect: Effect): Effect {
  return rebuilt(effect, inodeForSending, (bytes) => asBuffer(new Uint8Array(bytes)));
}

function rebuilt(effect: Effect, inodeFor: (inode: Inode) => Inode, bytesFor: (bytes: Buffer) => Buffer): Effect {
  if (effect.type === 'refusal' || !effect.inode) return effect;
  const inode = inodeFor(effect.inode);
  if (effect.type === 'write') return { ...effect, inode, bytes: bytesFor(effect.bytes) };
  if (effect.type !== 'name') return { ...effect, inode };
  const { added, removed, replaced } = effect;
  const slot = (it: Slot | undefined): Slot | undefined => it && { ...it, directory: inodeFor(it.directory) };
  return { ...effect, inode, added: slot(added), removed: slot(removed), replaced: replaced && inodeFor(replaced) };
}
