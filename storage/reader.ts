import { backUp } from './copies/backup.ts';
import type { Backup } from './copies/backup.ts';
import { inCheckpoint, isDamage, StoreError, typed, withRemark, withTypedErrors } from './errors.ts';
import { auditTable } from './generations/audit.ts';
import { readCurrent } from './generations/current.ts';
import { loadGeneration } from './generations/load.ts';
import type { Generation, LoadOptions } from './generations/load.ts';
import { filesOf, totalBytes } from './generations/manifest.ts';
import type { CheckpointEntry, Pointer } from './generations/manifest.ts';
import type { Pins } from './generations/pins.ts';
import type { Site } from './generations/site.ts';
import { checkIdentifier } from './graph/mutations.ts';
import type { Writer } from './writer.ts';

const MAX_ATTEMPTS = 50;

/** What `verify` found in the current generation. */
export interface Summary {
  readonly generation: number;
  readonly sequence: number;
  readonly nodes: number;
  readonly edges: number;
  readonly runs: number;
  readonly participants: number;
  readonly checkpoints: number;
  readonly bytes: number;
}

export function findCheckpoint({ manifest }: Generation, name: string): CheckpointEntry | undefined {
  checkIdentifier(name, 'the name of a checkpoint');
  return manifest.checkpoints.find((entry) => entry.name === name);
}

function summarise({ graph, manifest }: Generation): Summary {
  return {
    generation: manifest.generation,
    sequence: manifest.sequence,
    nodes: auditTable(graph, 'nodes'),
    edges: auditTable(graph, 'edges'),
    runs: manifest.runs.length,
    participants: manifest.participants.length,
    checkpoints: manifest.checkpoints.length,
    bytes: totalBytes(filesOf(manifest)),
  };
}

/** Finds, pins and loads the generations that a handle reads. */
export class Reader {
  readonly #site: Site;
  readonly #pins: Pins;
  readonly #writer: () => Writer | undefined;
  /** The generation that a read-only handle saw last. */
  #seen: Generation | undefined;

  /** `writer` gives this handle's, if it has one. */
  constructor(site: Site, pins: Pins, writer: () => Writer | undefined) {
    this.#site = site;
    this.#pins = pins;
    this.#writer = writer;
  }

  latest(): Generation {
    return this.#written() ?? this.#unpinned(this.pin());
  }

  /** The latest generation, or that of a checkpoint. The caller releases the pin. */
  pin(checkpoint?: string): Generation {
    return this.#besideCollector(() => {
      if (checkpoint === undefined) return this.#pinLatest();
      const pointer = this.#pinCheckpoint(checkpoint);
      if (!pointer) throw new StoreError('NOT_FOUND', 'no checkpoint has this name');
      return this.#load(pointer, { known: this.#written() ?? this.#seen });
    });
  }

  verify(): Summary {
    const reload = (pointer: Pointer): Generation => this.#unpinned(this.#load(pointer, { thorough: true }));
    return this.#besideCollector(() => {
      const current = this.#repairing(() => reload(this.#pins.pinFromCurrent()));
      for (const { name } of current.manifest.checkpoints) {
        inCheckpoint(() => {
          const pointer = this.#pinCheckpoint(name);
          if (pointer) summarise(reload(pointer));
        });
      }
      return summarise(current);
    });
  }

  backUp(to: string): Backup {
    return this.#besideCollector(() => backUp(this.#site, this.#pins, to, (read) => this.#repairing(read)));
  }

  #written(): Generation | undefined {
    return this.#writer()?.current;
  }

  /** Reads the current generation from disk. If that shows damage, this handle's writer repairs it. */
  #repairing<T>(read: () => T): T {
    try {
      return withTypedErrors(read);
    } catch (error) {
      const writer = this.#writer();
      // The writer could load these files once, so one that is now past a limit or a version has changed too.
      const changed = error instanceof StoreError && ['LIMIT_EXCEEDED', 'UNSUPPORTED_VERSION'].includes(error.code);
      if (!writer || !(changed || isDamage(error))) throw error;
      try {
        writer.repair();
      } catch (thrown) {
        const failure = typed(thrown);
        if (!(failure instanceof StoreError)) throw failure;
        throw withRemark(error, `nothing is acknowledged until it is repaired, which failed with ${failure.message}`);
      }
      throw withRemark(error, 'the writer has now written the current state again from memory');
    }
  }

  /** With no locks a pin holds nothing, so a file may be missing only because the writer has moved on. */
  #besideCollector<T>(read: () => T): T {
    if (this.#site.locks || this.#writer()) return withTypedErrors(read);
    const latest = (): string => withTypedErrors(() => readCurrent(this.#site).manifest);
    for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
      const before = latest();
      try {
        return withTypedErrors(read);
      } catch (error) {
        if (!isDamage(error) || !error.code.endsWith('_MISSING') || latest() === before) throw error;
      }
    }
    throw new StoreError('WRITER_BUSY', 'the writer keeps replacing the current generation; try again');
  }

  #pinLatest(): Generation {
    const written = this.#written();
    if (written) {
      // No other process collects while this one is the writer, so a pin that fails loses nothing.
      this.#pins.tryPin(written.pointer.generation);
      return written;
    }
    const pointer = this.#pins.pinFromCurrent();
    if (pointer.manifest !== this.#seen?.pointer.manifest) this.#seen = this.#load(pointer, { known: this.#seen });
    return this.#seen;
  }

  #pinCheckpoint(name: string): Pointer | undefined {
    const find = (): Pointer | undefined => findCheckpoint(this.latest(), name);
    const pointer = find();
    if (!pointer || this.#pins.tryPin(pointer.generation)) return pointer;
    // Either the writer has just dropped the checkpoint, or its generation is damaged.
    if (find()?.manifest !== pointer.manifest) return this.#pinCheckpoint(name);
    throw new StoreError('FILE_MISSING', `the manifest of generation ${pointer.generation}, a checkpoint, is missing`);
  }

  /** Loads a pinned generation, and lets go of the pin if that fails. */
  #load({ generation, manifest }: Pointer, options: LoadOptions): Generation {
    try {
      return loadGeneration(this.#site, { generation, manifest }, options);
    } catch (error) {
      this.#pins.release(generation);
      throw error;
    }
  }

  #unpinned(generation: Generation): Generation {
    this.#pins.release(generation.pointer.generation);
    return generation;
  }
}
