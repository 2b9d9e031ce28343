import type { Locks } from '../admission/locks.ts';
import type { Limits } from '../limits.ts';
import type { FileSystem } from './files.ts';

/** Where a store lives, and all that it takes from outside. */
export interface Site {
  /** An absolute path. */
  readonly dir: string;
  readonly fs: FileSystem;
  /** Nothing on a filesystem that the kernel does not know, or where the addon for locks does not load. */
  readonly locks: Locks | undefined;
  readonly limits: Limits;
  readonly clock: () => number;
  /** Throws unless the filesystem may be written. */
  readonly admit: () => void;
  /** Throws if a writer needs a lock here, and this system has none to give. */
  readonly requireLocks: () => void;
  /** Another directory under the same options, to copy the store to. */
  readonly at: (dir: string) => Site;
}

export const CURRENT = 'CURRENT';
export const NEXT_CURRENT = 'CURRENT.next';
/** Marks a copy that is still being made, and becomes its `CURRENT`. */
export const UNFINISHED = 'CURRENT.unfinished';
export const LOCK = 'LOCK';
export const MANIFEST = 'MANIFEST';

export function generationName(generation: number): string {
  return `gen-${String(generation).padStart(10, '0')}`;
}

export function generationPath({ dir }: Site, generation: number): string {
  return `${dir}/${generationName(generation)}`;
}

/** The generation that a name stands for. Any other name is not the store's to touch. */
export function generationOf(name: string): number | undefined {
  const generation = Number(name.slice('gen-'.length));
  return Number.isSafeInteger(generation) && generation > 0 && generationName(generation) === name
    ? generation
    : undefined;
}

/** What is on disk. It serves cleanup, and is never a reason to trust a generation. */
export function listGenerations({ fs, dir }: Site): number[] {
  return fs.readdirSync(dir).flatMap((name) => generationOf(name) ?? []);
}
