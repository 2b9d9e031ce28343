import { randomUUID } from 'node:crypto';
import { checkOptions } from './arguments.ts';
import type { Shape } from './arguments.ts';
import { CommitQueue } from './commit-queue.ts';
import type { Backup } from './copies/backup.ts';
import { StoreError, withTypedErrors } from './errors.ts';
import { absolutePath } from './generations/files.ts';
import type { CheckpointEntry } from './generations/manifest.ts';
import { Pins } from './generations/pins.ts';
import type { Site } from './generations/site.ts';
import { checkIdentifier, checkMutations, contentDigest } from './graph/mutations.ts';
import type { Change, Mutation } from './graph/mutations.ts';
import { isPlainObject } from './graph/values.ts';
import { View } from './graph/view.ts';
import { preview } from './group.ts';
import type { Request } from './group.ts';
import type { Receipt } from './journal/receipts.ts';
import { enforce, isCount } from './limits.ts';
import { findCheckpoint, Reader } from './reader.ts';
import type { Summary } from './reader.ts';
import { Snapshot } from './snapshot.ts';
import { Transaction } from './transaction.ts';
import type { CommitOptions } from './transaction.ts';
import { Writer } from './writer.ts';

export interface Checkpoint {
  readonly name: string;
  readonly generation: number;
  readonly sequence: number;
}

const COMMIT_OPTIONS: Shape<CommitOptions> = { bulk: ['boolean'], ifSequence: ['number'] };

const describe = ({ name, generation, sequence }: CheckpointEntry): Checkpoint => ({ name, generation, sequence });

/** An open store. A promise that resolves is an acknowledgement: what it did survives a power cut. */
export class Store {
  readonly #site: Site;
  readonly #pins: Pins;
  readonly #writing: { readonly writer: Writer; readonly queue: CommitQueue } | undefined;
  readonly #reader: Reader;
  #closed = false;

  constructor(site: Site, mode: 'read' | 'write' | 'create') {
    this.#site = site;
    this.#pins = new Pins(site);
    this.#reader = new Reader(site, this.#pins, () => this.#writing?.writer);
    if (mode === 'read') this.#reader.latest();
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

  /** For the command that restores a dump: one bulk transaction of any size, which is read twice. */
  static async commitBatches(
    store: Store,
    id: string,
    batches: Iterable<unknown[]>,
    options: CommitOptions,
  ): Promise<Receipt> {
    const { limits } = store.#site;
    function* checked(): Generator<Change[]> {
      let first = 0;
      for (const mutations of batches) {
        yield checkMutations(mutations, limits, first);
        first += mutations.length;
      }
    }
    return store.#enqueue(id, { [Symbol.iterator]: checked }, { ...options, bulk: true });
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
        const contents = preview(this.#readable().latest(), changes, Math.floor(this.#site.clock()), this.#site.limits);
        return new View(() => contents);
      },
    });
  }

  /** The latest committed state, or that of a checkpoint. Close it when done. */
  snapshot(options: { readonly checkpoint?: string | undefined } = {}): Snapshot {
    const { checkpoint } = checkOptions(options, { checkpoint: ['string'] });
    const generation = this.#readable().pin(checkpoint);
    const number = generation.pointer.generation;
    return new Snapshot(
      generation,
      () => this.#checkOpen(),
      () => this.#pins.release(number),
    );
  }

  /** The receipt of a visible transaction. Like any read it acknowledges nothing: a retry does. */
  receipt(id: string): Receipt | undefined {
    const entry = this.#readable().latest().receipts.find(checkIdentifier(id, 'the id of a transaction'));
    return entry && { ...entry.receipt };
  }

  checkpoints(): Checkpoint[] {
    return this.#readable().latest().manifest.checkpoints.map(describe);
  }

  /** Names the current state, and keeps it until the name is dropped. */
  async checkpoint(name: string): Promise<Checkpoint> {
    return this.#maintain((writer) => {
      writer.repairIfChanged();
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

  /** Rewrites the base with the runs in it. Commits do this by themselves once the runs are a fair share of it. */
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
    return this.#readable().verify();
  }

  /** Makes a durable copy in a new or empty directory, with the receipts and checkpoints. Any handle can. */
  async backup(to: string | URL): Promise<Backup> {
    const reader = this.#readable();
    this.#writing?.queue.drain();
    return reader.backUp(absolutePath(to, 'the place for a backup'));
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

  #submit(id: string, changes: readonly Change[], options: CommitOptions): Promise<Receipt> {
    enforce(this.#site.limits, 'maxAffectedRows', changes.length, 'mutations in the transaction');
    return this.#enqueue(id, [changes], options);
  }

  #enqueue(id: string, batches: Request['batches'], options: CommitOptions): Promise<Receipt> {
    const { bulk = false, ifSequence } = checkOptions(options, COMMIT_OPTIONS);
    if (ifSequence !== undefined && !isCount(ifSequence)) {
      throw new StoreError('INVALID_ARGUMENT', 'ifSequence must be a whole number, 0 or more');
    }
    return this.#writable().queue.add({ id, batches, content: contentDigest(batches), bulk, ifSequence });
  }

  /** Runs after the commits that were asked for before it. */
  #maintain<T>(work: (writer: Writer) => T): T {
    const { writer, queue } = this.#writable();
    queue.drain();
    return withTypedErrors(() => work(writer));
  }

  #readable(): Reader {
    this.#checkOpen();
    return this.#reader;
  }
}
