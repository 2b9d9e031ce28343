import { relative, sep } from 'node:path';
import { inCheckpoint, StoreError } from '../errors.ts';
import { Files } from '../generations/load.ts';
import type { Manifest, Pointer } from '../generations/manifest.ts';
import type { Pins } from '../generations/pins.ts';
import { generationOf } from '../generations/site.ts';
import type { Site } from '../generations/site.ts';
import { writeCopy } from './target.ts';
import type { Target } from './target.ts';

/** What a backup holds. */
export interface Backup {
  readonly generation: number;
  readonly sequence: number;
  readonly checkpoints: number;
  /** Bytes written. */
  readonly bytes: number;
}

/** Wraps each read of a generation's files, to act on damage. */
export type Guard = <T>(read: () => T) => T;

/** Copies a generation as it is. Each file is checked against its digest on the way. */
export function copyGeneration(site: Site, pointer: Pointer, target: Target, guard: Guard = (read) => read()): Pointer {
  const files = new Files(site, pointer);
  const manifest = guard(() => files.manifestBytes());
  return target.add(pointer.generation, manifest, (entry) => guard(() => files.file(entry)));
}

function copyPinned(site: Site, current: Pointer, manifest: Manifest, to: Site, guard: Guard): Backup {
  const { generation, sequence, checkpoints } = manifest;
  const bytes = writeCopy(site, to, (target) => {
    copyGeneration(site, current, target, guard);
    for (const checkpoint of checkpoints) copyGeneration(site, checkpoint, target, inCheckpoint);
    return current;
  });
  return { generation, sequence, checkpoints: checkpoints.length, bytes };
}

/** Copies the current generation and its checkpoints, which stay pinned meanwhile. `guard` is for the current one. */
export function backUp(site: Site, pins: Pins, to: string, guard: Guard): Backup {
  if (generationOf(relative(site.dir, to).split(sep)[0] ?? '') !== undefined) {
    throw new StoreError('INVALID_ARGUMENT', `${to} lies in a generation, which the store will remove`);
  }
  let unpinned = '';
  for (;;) {
    const current = guard(() => pins.pinFromCurrent());
    const pinned = new Set([current.generation]);
    try {
      const manifest = guard(() => new Files(site, current).manifest());
      const wanted = manifest.checkpoints.map(({ generation }) => generation);
      for (const generation of wanted) if (pins.tryPin(generation)) pinned.add(generation);
      // A checkpoint that is gone was dropped just now. If it is still named next time it is damaged, as the copy tells.
      const gone = wanted.filter((generation) => !pinned.has(generation)).join();
      if (gone === '' || gone === unpinned) return copyPinned(site, current, manifest, site.at(to), guard);
      unpinned = gone;
    } finally {
      for (const generation of pinned) pins.release(generation);
    }
  }
}
