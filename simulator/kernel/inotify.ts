/** What inotify reports of an effect, in the two words that libuv has for it. */
import { posix } from 'node:path';
import type { Disk } from '../../faults/disk/disk.ts';
import type { Effect, NameEffect, Slot } from '../../faults/disk/effects.ts';
import { nameOf } from '../../faults/disk/effects.ts';
import { textOfName } from '../../faults/disk/tree.ts';
import type { Inode } from '../../faults/disk/view.ts';

/** A watch follows its inode, and keeps the name that it was set on. */
export interface Watch {
  readonly inode: Inode;
  /** Relative to `dir`. */
  readonly path: string;
  readonly isRecursive: boolean;
}

export interface WatchEvent {
  readonly eventType: 'rename' | 'change';
  readonly filename: string;
}

/** `effect` is the disk's latest. */
export function eventsFor(disk: Disk, watch: Watch, effect: Effect): WatchEvent[] {
  if (effect.type === 'flush' || effect.type === 'refusal' || effect.call === 'revert') return [];
  const inside = watch.inode.kind === 'directory' ? eventsInside(disk, watch, effect) : [];
  const filename = posix.basename(watch.path);
  const own = effect.type === 'name' ? typesOfNaming(watch.inode, effect) : typesOfChange(watch.inode, effect.inode);
  return [...inside, ...own.map((eventType) => ({ eventType, filename }))];
}

function eventsInside(disk: Disk, watch: Watch, effect: Effect & { readonly inode: Inode }): WatchEvent[] {
  const named = (slot: Slot | undefined, path: string): string[] => {
    if (slot?.directory.id === watch.inode.id) return [textOfName(slot.name)];
    const below = posix.relative(`/${watch.path}`, `/${path}`);
    return watch.isRecursive && below.includes('/') && !below.startsWith('../') ? [below] : [];
  };
  if (effect.type === 'name') {
    const { removed, added } = effect;
    const names = [...(removed ? named(removed, effect.path) : []), ...(added ? named(added, nameOf(effect)) : [])];
    return names.map((filename) => ({ eventType: 'rename', filename }));
  }
  // An open file may have been renamed since.
  const renamed = disk.log.names.changesOf.get(effect.inode.id)?.at(-1)?.effect;
  const path = renamed?.to ?? effect.path;
  const name = Buffer.from(posix.basename(path)).toString('latin1');
  const isChild = disk.lookup(watch.inode, name)?.id === effect.inode.id;
  const names = named(isChild ? { directory: watch.inode, name } : undefined, path);
  return names.map((filename) => ({ eventType: typeOfChange(effect.inode), filename }));
}

/** A lost name changes the link count. The watch then reports the removal, and its own end. */
function typesOfNaming(watched: Inode, { inode, added, removed, replaced }: NameEffect): WatchEvent['eventType'][] {
  const isMoved = inode.id === watched.id;
  if (isMoved && added) return [removed ? 'rename' : 'change'];
  if (!isMoved && replaced?.id !== watched.id) return [];
  return watched.kind === 'directory' ? ['rename', 'rename'] : ['change', 'rename', 'rename'];
}

function typesOfChange(watched: Inode, changed: Inode): WatchEvent['eventType'][] {
  return changed.id === watched.id ? [typeOfChange(changed)] : [];
}

/** libuv takes the flag that marks a directory for a rename. */
function typeOfChange({ kind }: Inode): WatchEvent['eventType'] {
  return kind === 'directory' ? 'rename' : 'change';
}
