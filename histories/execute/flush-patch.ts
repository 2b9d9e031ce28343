import { posix } from 'node:path';
import type { Disk } from '../../faults/disk/disk.ts';
import { nameOf, type Effect } from '../../faults/disk/effects.ts';
import type { Shapes } from './shapes.ts';

/** A flush to make after every effect with this key. */
export interface Insertion {
  readonly key: string;
  /** The file that was written, or the directory that gained or lost the name. */
  readonly target: 'file' | 'added' | 'removed';
  /** If set, only where this frame is on the stack. */
  readonly caller?: string | undefined;
  /** Whether to flush when the next boot starts after a kill, instead. */
  readonly atOpen?: boolean;
}

/** Changes to the subject's flushes, tried without touching its code. */
export interface Patch {
  readonly insertions: readonly Insertion[];
  /** The keys of flushes that do nothing. */
  readonly skipped: readonly string[];
}

/** The same for all effects that one line of the subject makes. */
export function keyOfCall(shapes: Shapes, { call, path, site }: Pick<Effect, 'call' | 'path' | 'site'>): string {
  if (!shapes.sitesTellCalls) return `${call} ${shapes.of(path)}`;
  return `${call} ${site ?? ''} ${site && call !== 'fsync' ? '' : shapes.of(path)}`;
}

export function flushedPath(effect: Effect, target: Insertion['target']): string {
  if (target === 'file') return nameOf(effect);
  return posix.dirname(target === 'added' && effect.type === 'name' ? (effect.to ?? effect.path) : effect.path);
}

export function applyPatch(disk: Disk, { insertions, skipped }: Patch, shapes: Shapes): void {
  const flushFor = (effect: Effect, isOpening: boolean): void => {
    for (const { key, target, caller, atOpen = false } of insertions) {
      if (effect.type === 'refusal' || atOpen !== isOpening || key !== keyOfCall(shapes, effect)) continue;
      if (caller && !effect.stack?.includes(caller)) continue;
      const inode = target === 'file' ? effect.inode : effect.type === 'name' ? effect[target]?.directory : undefined;
      if (inode) disk.flush(inode, 'inserted fsync', flushedPath(effect, target));
    }
  };
  for (const effect of disk.log.effects.slice()) flushFor(effect, true);
  disk.afterEffect = (effect) => flushFor(effect, false);
  if (skipped.length === 0) return;
  const { injector } = disk;
  disk.injector = (attempt) =>
    skipped.includes(keyOfCall(shapes, { ...attempt, site: disk.site })) ? { type: 'dropped' } : injector?.(attempt);
}
