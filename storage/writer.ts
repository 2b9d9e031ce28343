import { StoreError, typed } from './errors.ts';
import { findCurrent, readCurrent } from './generations/current.ts';
import { makeDurableDirectory } from './generations/files.ts';
import { loadGeneration, memoryOf } from './generations/load.ts';
import type { Generation } from './generations/load.ts';
import type { CheckpointEntry } from './generations/manifest.ts';
import type { Pins } from './generations/pins.ts';
import { planCheckpoints, planCreation, planParquet } from './generations/plans.ts';
import type { Successor } from './generations/plans.ts';
import { Publisher } from './generations/publisher.ts';
import type { Site } from './generations/site.ts';
import { takeWriterLock } from './generations/writer-lock.ts';
import type { WriterLock } from './generations/writer-lock.ts';
import { Group } from './group.ts';
import { reportCommit } from './statistics.ts';
import type { CommitStatistics } from './statistics.ts';

/** The one handle that may change a store, and the generation that it last committed. */
export class Writer {
  current!: Generation;
  readonly #site: Site;
  readonly #pins: Pins;
  readonly #lock: WriterLock | undefined;
  readonly #publisher: Publisher;

  constructor(site: Site, pins: Pins, create: boolean) {
    this.#site = site;
    this.#pins = pins;
    const seen = create ? findCurrent(site) : readCurrent(site);
    if (!seen) {
      site.admit();
      makeDurableDirectory(site.fs, site.dir);
    }
    this.#lock = takeWriterLock(site);
    try {
      const pointer = site.locks ? findCurrent(site) : seen;
      this.#publisher = new Publisher(site, pointer, this.#lock);
      if (pointer) this.current = loadGeneration(site, pointer);
      else {
        this.#publisher.prepare();
        this.#publish(() => planCreation(site.limits), { path: 'parquet' });
      }
    } catch (error) {
      this.#lock?.release();
      throw error;
    }
  }

  beginGroup(): Group {
    const timestamp = Math.floor(this.#site.clock());
    if (Number.isNaN(new Date(timestamp).getTime())) {
      throw new StoreError('INVALID_ARGUMENT', 'the clock must give milliseconds since 1970');
    }
    return new Group(this.current, this.#publisher.prepare(), timestamp + 0, this.#site.limits);
  }

  publishGroup(group: Group): void {
    this.#publish(() => group.plan(), { path: group.path, transactions: group.entries.size, rows: group.rows });
  }

  /** Must come before any acknowledgement that publishes nothing. */
  confirm(): void {
    this.#publisher.confirm();
  }

  compact(): void {
    if (this.current.manifest.runs.length === 0) return this.confirm();
    const generation = this.#publisher.prepare();
    const unchanged = { ...this.current, entries: [] };
    this.#publish(() => planParquet(this.current, generation, unchanged, this.#site.limits), { path: 'parquet' });
  }

  setCheckpoints(checkpoints: readonly CheckpointEntry[]): void {
    const generation = this.#publisher.prepare();
    this.#publish(() => planCheckpoints(this.current, generation, checkpoints), { path: 'none' });
  }

  /** The one rule of reachability: the current generation, its checkpoints and live readers. */
  collect(onFailure: 'throw' | 'go on'): number {
    const named = new Set(this.current.manifest.checkpoints.map(({ generation }) => generation));
    return this.#publisher.collect((generation) => named.has(generation) || this.#pins.has(generation), onFailure);
  }

  close(): void {
    try {
      if (this.#publisher.confirmed) this.#collectQuietly();
    } finally {
      this.#lock?.release();
    }
  }

  #publish(plan: () => Successor, known: Pick<CommitStatistics, 'path'> & Partial<CommitStatistics>): void {
    const statistics = { transactions: 0, rows: 0, bytes: 0, runs: 0, peakMemoryBytes: 0, ...known };
    try {
      const { added, fresh, ...next } = plan();
      const replaced = known.path === 'parquet' && this.current ? memoryOf(this.current) : 0;
      this.#publisher.publish({ manifest: next.manifest, fresh }, (pointer, bytes) => {
        for (const entry of added) next.receipts.add(entry);
        this.current = { ...next, pointer };
        Object.assign(statistics, {
          bytes,
          runs: next.manifest.runs.length,
          peakMemoryBytes: replaced + memoryOf(next) + bytes,
        });
      });
    } catch (thrown) {
      const error = typed(thrown) as StoreError;
      reportCommit({ outcome: 'failed', code: error.code, ...statistics });
      throw error;
    }
    reportCommit({ outcome: 'committed', ...statistics });
    this.#collectQuietly();
  }

  /** What cannot be removed now is tried again after the next publication. */
  #collectQuietly(): void {
    try {
      this.collect('go on');
    } catch (error) {
      if (!(typed(error) instanceof StoreError)) throw error;
    }
  }
}
