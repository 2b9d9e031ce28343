import { ignoring, StoreError } from '../errors.ts';
import { readCurrent } from './current.ts';
import { ABSENT } from './files.ts';
import type { Pointer } from './manifest.ts';
import { generationPath, MANIFEST } from './site.ts';
import type { Site } from './site.ts';

interface Held {
  readonly fd: number | undefined;
  count: number;
}

const MAX_ATTEMPTS = 1000;

/**
 * The generations that one handle's snapshots keep from collection. Other processes see a pin as a shared lock
 * on the manifest, the one file that no two generations share.
 */
export class Pins {
  readonly #site: Site;
  readonly #held = new Map<number, Held>();

  constructor(site: Site) {
    this.#site = site;
  }

  has(generation: number): boolean {
    return this.#held.has(generation);
  }

  /** False if the generation is gone, or is being collected. */
  tryPin(generation: number): boolean {
    const held = this.#held.get(generation) ?? this.#lock(generation);
    if (!held) return false;
    held.count++;
    this.#held.set(generation, held);
    return true;
  }

  /** Pins what `CURRENT` names, and starts again if the writer collects that first. */
  pinFromCurrent(): Pointer {
    let current = readCurrent(this.#site);
    for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
      if (this.tryPin(current.generation)) return current;
      const previous = current;
      current = readCurrent(this.#site);
      if (current.generation === previous.generation) {
        throw new StoreError(
          'FILE_MISSING',
          `${generationPath(this.#site, current.generation)}/${MANIFEST} is missing`,
        );
      }
    }
    throw new StoreError('WRITER_BUSY', 'the writer keeps replacing the current generation; try again');
  }

  release(generation: number): void {
    const held = this.#held.get(generation);
    if (!held || --held.count > 0) return;
    this.#held.delete(generation);
    if (held.fd !== undefined) this.#site.fs.closeSync(held.fd);
  }

  releaseAll(): void {
    for (const [generation, held] of this.#held) {
      held.count = 1;
      this.release(generation);
    }
  }

  #lock(generation: number): Held | undefined {
    const { fs, locks } = this.#site;
    if (!locks) return { fd: undefined, count: 0 };
    const path = `${generationPath(this.#site, generation)}/${MANIFEST}`;
    const isFile = (): boolean => ignoring(ABSENT, () => fs.lstatSync(path).isFile()) ?? false;
    const fd = isFile() ? ignoring(ABSENT, () => fs.openSync(path, 'r')) : undefined;
    if (fd === undefined) return undefined;
    let pinned = false;
    try {
      // The collector unlinks the manifest before it lets go, so a lock that came too late shows here.
      pinned = locks.tryLock(fd, 'shared') && isFile();
    } finally {
      if (!pinned) fs.closeSync(fd);
    }
    return pinned ? { fd, count: 0 } : undefined;
  }
}
