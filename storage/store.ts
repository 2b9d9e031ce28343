import { randomUUID } from 'node:crypto';
import { CommitQueue } from './commit-queue.ts';
import { StoreError, withTypedErrors } from './errors.ts';
import { auditTable } from './generations/audit.ts';
import { loadGeneration } from './generations/load.ts';
import type { Generation, LoadOptions } from './generations/load.ts';
import { filesOf, totalBytes } from './generations/manifest.ts';
import type { CheckpointEntry, Pointer } from './generations/manifest.ts';
import { Pins } from './generations/pins.ts';
import type { Site } from './generations/site.ts';
import { checkIdentifier, checkMutations, contentDigest } from './graph/mutations.ts';
import type { Change, Mutation } from './graph/mutations.ts';
import { isPlainObject } from './graph/values.ts';
import { View } from './graph/view.ts';
import { applyChanges } from './group.ts';
import type { Receipt } from './journal/receipts.ts';
import { enforce } from './limits.ts';
import { Snapshot } from './snapshot.ts';
import { Transaction } from './transaction.ts';
import type { CommitOptions } from './transaction.ts';
import { Writer } from './writer.ts';

export interface Checkpoint {
  readonly name: string;
  readonly generation: number;
  readonly sequence: number;
}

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

const describe = ({ name, generation, sequence }: CheckpointEntry): Checkpoint => ({ name, generation, sequence });

function findCheckpoint({ manifest }: Generation, name: string): CheckpointEntry | undefined {
  checkIdentifier(name, 'the name of a checkpoint');
  return manifest.checkpoints.find((entry) => entry.name === name);
}

/** An open store. A promise that resolves is an acknowledgement: what it did survives a power cut. */
export class Store {
  readonly #site: Site;
  readonly #pins: Pins;
  readonly #writing: { readonly writer: Writer; readonly queue: CommitQueue } | undefined;
  /** The generation that a read-only handle saw last. */
  #seen: Generation | undefined;
  #closed = false;

  constructor(site: Site, mode: 'read' | 'write' | 'create') {
    this.#site = site;
    this.#pins = new Pins(site);
    if (mode === 'read') this.#latest();
    else {
      const writer = new Writer(site, this.#pins, mode === 'create');
      this.#writing = { writer, queue: new CommitQueue(writer) };
    }
  }

  /** Commits all the mutations or none. An exact retry changes nothing and gives the first receipt. */
  async commit(
    transaction: { id: string; mutations: readonly Mutation[] },
    options: CommitOptions = {},
  ): Promise<Receipt> {
    if (!isPlainObject(transaction) || Object.keys(transaction).some((key) => key !== 'id' && key !== 'mutations')) {
      throw new StoreError('INVALID_ARGUMENT', 'a transaction is an object with only id and mutations');
    }
    const id = checkIdentifier(transaction.id, 'the id of a transaction');
    return this.#submit(id, checkMutations(transaction.mutations, this.#site.limits), options);
  }

  /** Commits one mutation as a transaction of its own, under a random id. */
  apply(mutation: Mutation): Promise<Receipt> {
    return this.commit({ id: randomUUID(), mutations: [mutation] });
  }

  begin(id: string = randomUUID()): Transaction {
    this.#writable();
    return new Transaction(checkIdentifier(id, 'the id of a transaction'), {
      check: (mutations) => checkMutations(mutations, this.#site.limits),
      commit: (changes, options) => this.#submit(id, changes, options),
      preview: (changes) => {
        const contents = applyChanges(this.#latest(), changes, Math.floor(this.#site.clock()));
        return new View(() => contents);
      },
    });
  }

  /** The latest committed state, or that of a checkpoint. Close it when done. */
  snapshot({ checkpoint }: { readonly checkpoint?: string | undefined } = {}): Snapshot {
    const generation = withTypedErrors(() =>
      checkpoint === undefined ? this.#pinLatest() : this.#pinCheckpoint(checkpoint),
    );
    const number = generation.pointer.generation;
    return new Snapshot(
      generation,
      () => this.#checkOpen(),
      () => this.#pins.release(number),
    );
  }

  /** The receipt of a visible transaction. Like any read it acknowledges nothing: a retry does. */
  receipt(id: string): Receipt | undefined {
    const entry = this.#latest().receipts.find(checkIdentifier(id, 'the id of a transaction'));
    return entry && { ...entry.receipt };
  }

  checkpoints(): Checkpoint[] {
    return this.#latest().manifest.checkpoints.map(describe);
  }

  /** Names the current state, and keeps it until the name is dropped. */
  async checkpoint(name: string): Promise<Checkpoint> {
    return this.#maintain((writer) => {
      const { manifest, pointer } = writer.current;
      const existing = findCheckpoint(writer.current, name);
      if (existing && existing.sequence !== manifest.sequence) {
        throw new StoreError('ALREADY_EXISTS', 'a checkpoint of an earlier state has this name; drop it first');
      }
      const entry = existing ?? { name, ...pointer, sequence: manifest.sequence };
      if (existing) writer.confirm();
      else writer.setCheckpoints([...manifest.checkpoints, entry]);
      return describe(entry);
    });
  }

  /** False if there was no such checkpoint. */
  async dropCheckpoint(name: string): Promise<boolean> {
    return this.#maintain((writer) => {
      const existing = findCheckpoint(writer.current, name);
      if (existing) writer.setCheckpoints(writer.current.manifest.checkpoints.filter((entry) => entry !== existing));
      else writer.confirm();
      return existing !== undefined;
    });
  }

  /** Folds the runs into the base. Commits do this by themselves when the runs reach a limit. */
  async compact(): Promise<{ generation: number; folded: number }> {
    return this.#maintain((writer) => {
      const folded = writer.current.manifest.runs.length;
      writer.compact();
      return { generation: writer.current.pointer.generation, folded };
    });
  }

  /** Removes the generations that nothing reaches. Every publication does this too. */
  async gc(): Promise<{ removed: number }> {
    return this.#maintain((writer) => ({ removed: writer.collect('throw') }));
  }

  /** Reads the current generation and every checkpoint from disk again, and checks each row. */
  async verify(): Promise<Summary> {
    this.#checkOpen();
    const audit = (pointer: Pointer): [Generation, Summary] => {
      const loaded = this.#load(pointer, { thorough: true });
      this.#pins.release(pointer.generation);
      const { generation, sequence, runs, participants, checkpoints } = loaded.manifest;
      const rows = { nodes: auditTable(loaded.graph, 'nodes'), edges: auditTable(loaded.graph, 'edges') };
      const counts = { runs: runs.length, participants: participants.length, checkpoints: checkpoints.length };
      return [loaded, { generation, sequence, ...rows, ...counts, bytes: totalBytes(filesOf(loaded.manifest)) }];
    };
    return withTypedErrors(() => {
      const [current, summary] = audit(this.#pins.pinFromCurrent());
      for (const { name } of current.manifest.checkpoints) {
        const pointer = this.#pinNamed(name);
        if (pointer) audit(pointer);
      }
      return summary;
    });
  }

  /** Finishes the commits under way, closes the snapshots and lets go of the writer's lock. */
  async close(): Promise<void> {
    if (this.#closed) return;
    this.#writing?.queue.drain();
    this.#closed = true;
    withTypedErrors(() => {
      this.#pins.releaseAll();
      this.#writing?.writer.close();
    });
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  #checkOpen(): void {
    if (this.#closed) throw new StoreError('CLOSED', 'the store is closed');
  }

  #writable(): { writer: Writer; queue: CommitQueue } {
    this.#checkOpen();
    if (this.#writing) return this.#writing;
    throw new StoreError('READ_ONLY', 'the store was opened with readOnly');
  }

  #submit(id: string, changes: readonly Change[], { bulk = false }: CommitOptions): Promise<Receipt> {
    enforce(this.#site.limits, 'maxAffectedRows', changes.length, 'mutations in the transaction');
    return this.#writable().queue.add({ id, changes, content: contentDigest(changes), bulk });
  }

  /** Runs after the commits that were asked for before it. */
  #maintain<T>(work: (writer: Writer) => T): T {
    const { writer, queue } = this.#writable();
    queue.drain();
    return withTypedErrors(() => work(writer));
  }

  #latest(): Generation {
    this.#checkOpen();
    if (this.#writing) return this.#writing.writer.current;
    const generation = withTypedErrors(() => this.#pinLatest());
    this.#pins.release(generation.pointer.generation);
    return generation;
  }

  #pinLatest(): Generation {
    this.#checkOpen();
    const own = this.#writing?.writer.current;
    if (own) {
      // No other process collects while this one is the writer, so a pin that fails loses nothing.
      this.#pins.tryPin(own.pointer.generation);
      return own;
    }
    const pointer = this.#pins.pinFromCurrent();
    if (pointer.manifest !== this.#seen?.pointer.manifest) this.#seen = this.#load(pointer, { known: this.#seen });
    return this.#seen;
  }

  #pinNamed(name: string): Pointer | undefined {
    const find = (): Pointer | undefined => findCheckpoint(this.#latest(), name);
    const pointer = find();
    if (!pointer || this.#pins.tryPin(pointer.generation)) return pointer;
    // Either the writer has just dropped the checkpoint, or its generation is damaged.
    if (find()?.manifest !== pointer.manifest) return this.#pinNamed(name);
    throw new StoreError('FILE_MISSING', `the manifest of generation ${pointer.generation}, a checkpoint, is missing`);
  }

  #pinCheckpoint(name: string): Generation {
    const pointer = this.#pinNamed(name);
    if (!pointer) throw new StoreError('NOT_FOUND', 'no checkpoint has this name');
    return this.#load(pointer, { known: this.#writing?.writer.current ?? this.#seen });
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
}
