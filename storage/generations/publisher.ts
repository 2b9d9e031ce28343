import { ignoring, StoreError, typed } from '../errors.ts';
import { encodeCurrent, findCurrent } from './current.ts';
import { flushDirectory, sha256, writeFlushed } from './files.ts';
import { encodeManifest, filesOf } from './manifest.ts';
import type { Manifest, Pointer } from './manifest.ts';
import { removeGeneration } from './remove.ts';
import { CURRENT, generationPath, listGenerations, MANIFEST, NEXT_CURRENT } from './site.ts';
import type { Site } from './site.ts';
import type { WriterLock } from './writer-lock.ts';

/** The next generation. A file of its manifest that is not in `fresh` is linked from the current one. */
export interface Plan {
  readonly manifest: Manifest;
  readonly fresh: ReadonlyMap<string, Uint8Array>;
}

function uncertain(cause: unknown): StoreError {
  const message = `the change may not be durable, so retry it: ${(cause as Error).message}`;
  return new StoreError('COMMIT_UNCERTAIN', message, { cause });
}

/**
 * Moves `CURRENT`, for the holder of the writer's lock. Two facts always hold: a generation is durable before
 * `CURRENT` names it, and the number in `CURRENT` never goes down.
 */
export class Publisher {
  readonly #site: Site;
  readonly #lock: WriterLock | undefined;
  #current: Pointer | undefined;
  /** Whether this process saw `CURRENT` become durable. One that was merely read may be a killed writer's. */
  #confirmed = false;
  #admitted = false;
  /** The highest generation number in use, once what earlier attempts left has been cleared. */
  #highest: number | undefined;

  /** With no `current` the store is being created, and was admitted for that. */
  constructor(site: Site, current: Pointer | undefined, lock: WriterLock | undefined) {
    this.#site = site;
    this.#lock = lock;
    this.#current = current;
    this.#admitted = current === undefined;
  }

  get confirmed(): boolean {
    return this.#confirmed;
  }

  /** Gets ready to publish, and gives the number for the next generation. */
  prepare(): number {
    this.#checkEntitled();
    const highest = (this.#highest ??= this.#clearUnpublished());
    // A later generation beside no CURRENT is refused as damage, so it must never outlive the first CURRENT.
    if (this.#current?.generation === 1) this.confirm();
    return this.#current ? highest + 1 : 1;
  }

  /** `committed` is called at the commit point, with the bytes written. Returning acknowledges. */
  publish({ manifest, fresh }: Plan, committed: (pointer: Pointer, bytes: number) => void): void {
    const { fs, dir, limits } = this.#site;
    const manifestBytes = encodeManifest(manifest, limits);
    const pointer = { generation: manifest.generation, manifest: sha256(manifestBytes) };
    const from = this.#current && generationPath(this.#site, this.#current.generation);
    const to = generationPath(this.#site, pointer.generation);
    const written = [...fresh.values()].reduce((sum, bytes) => sum + bytes.length, manifestBytes.length);

    this.#abandonOnFailure(() => {
      fs.mkdirSync(to);
      for (const { path } of filesOf(manifest)) if (!fresh.has(path)) fs.linkSync(`${from}/${path}`, `${to}/${path}`);
      for (const [path, bytes] of fresh) writeFlushed(fs, `${to}/${path}`, bytes);
      writeFlushed(fs, `${to}/${MANIFEST}`, manifestBytes);
      flushDirectory(fs, to); // keeps the generation's files
      flushDirectory(fs, dir); // keeps the generation's name
      writeFlushed(fs, `${dir}/${NEXT_CURRENT}`, encodeCurrent(pointer));
    });
    this.#replaceCurrent(); // THE COMMIT POINT
    this.#current = pointer;
    this.#highest = pointer.generation;
    committed(pointer, written);
    this.#flushCurrent(); // THE ACKNOWLEDGEMENT
  }

  /**
   * Makes sure that the current generation survives a power cut. `CURRENT` is replaced by a copy of itself,
   * because after a failed flush a second one succeeds and writes nothing.
   */
  confirm(): void {
    if (this.#confirmed) return;
    const { fs, dir } = this.#site;
    this.#checkEntitled();
    try {
      ignoring(['ENOENT'], () => fs.unlinkSync(`${dir}/${NEXT_CURRENT}`));
      writeFlushed(fs, `${dir}/${NEXT_CURRENT}`, encodeCurrent(this.#current!));
      fs.renameSync(`${dir}/${NEXT_CURRENT}`, `${dir}/${CURRENT}`);
    } catch (error) {
      this.#highest = undefined;
      throw typed(error);
    }
    this.#flushCurrent();
  }

  /** Removes every generation but the current one and those to `keep`, and says how many went. */
  collect(keep: (generation: number) => boolean, onFailure: 'throw' | 'go on'): number {
    const current = this.#current!.generation;
    this.#checkEntitled();
    // Highest first: confirming takes a little space, which on a full disk only the unpublished can give.
    const unreached = listGenerations(this.#site).filter((found) => found !== current && !keep(found));
    const removed = unreached
      .sort((a, b) => b - a)
      .filter((generation) => {
        if (generation < current) this.confirm();
        return ignoring(onFailure === 'throw' ? [] : 'any', () => removeGeneration(this.#site, generation));
      });
    this.confirm();
    return removed.length;
  }

  /** Stops a second writer where no lock could, such as on an injected filesystem. */
  #checkEntitled(): void {
    this.#lock?.check();
    if (!this.#admitted) this.#site.admit();
    this.#admitted = true;
    if (this.#isOvertaken())
      throw new StoreError('WRITER_BUSY', 'CURRENT has moved past this handle; open the store again');
  }

  #isOvertaken(): boolean {
    return (findCurrent(this.#site)?.generation ?? 0) > (this.#current?.generation ?? 0);
  }

  /** No `CURRENT` ever named a generation above the visible one, so these go without confirming it. */
  #clearUnpublished(): number {
    const { fs, dir } = this.#site;
    const current = this.#current?.generation ?? 0;
    const unpublished = listGenerations(this.#site).filter((generation) => generation > current);
    for (const generation of unpublished) ignoring('any', () => removeGeneration(this.#site, generation));
    ignoring(['ENOENT'], () => fs.unlinkSync(`${dir}/${NEXT_CURRENT}`));
    return unpublished.reduce((highest, generation) => Math.max(highest, generation), current);
  }

  /** Files whose write or flush failed are never used again. */
  #abandonOnFailure(stage: () => void): void {
    try {
      stage();
    } catch (error) {
      this.#highest = undefined;
      this.#highest = ignoring('any', () => this.#clearUnpublished());
      throw typed(error);
    }
  }

  #replaceCurrent(): void {
    const { fs, dir } = this.#site;
    try {
      fs.renameSync(`${dir}/${NEXT_CURRENT}`, `${dir}/${CURRENT}`);
    } catch (error) {
      // POSIX lets a rename that fails with EIO take effect, so only CURRENT itself can say.
      if (ignoring('any', () => this.#isOvertaken()) !== false) {
        this.#confirmed = false;
        this.#highest = undefined;
        throw uncertain(error);
      }
      this.#abandonOnFailure(() => {
        throw error;
      });
    }
  }

  #flushCurrent(): void {
    this.#confirmed = false;
    try {
      flushDirectory(this.#site.fs, this.#site.dir);
    } catch (error) {
      throw uncertain(error);
    }
    this.#confirmed = true;
  }
}
