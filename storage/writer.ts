import { causeCode, StoreError, typed } from './errors.ts';
import { findCurrent, readCurrent } from './generations/current.ts';
import { makeDurableDirectory } from './generations/files.ts';
import { FOLD_AT_RUNS, isWorthRewriting } from './generations/folding.ts';
import { loadGeneration, memoryOf } from './generations/load.ts';
import type { Generation } from './generations/load.ts';
import { totalBytes } from './generations/manifest.ts';
import type { CheckpointEntry } from './generations/manifest.ts';
import type { Pins } from './generations/pins.ts';
import { planCheckpoints, planCreation, planParquet, planRepair } from './generations/plans.ts';
import type { Successor } from './generations/plans.ts';
import { Publisher } from './generations/publisher.ts';
import type { Site } from './generations/site.ts';
import { Stamps } from './generations/stamps.ts';
import { takeWriterLock } from './generations/writer-lock.ts';
import type { WriterLock } from './generations/writer-lock.ts';
import { Group } from './group.ts';
import type { Slot } from './group.ts';
import { reportCommit } from './statistics.ts';
import type { CommitStatistics } from './statistics.ts';

function quietly(work: () => void): void {
  try {
    work();
  } catch (error) {
    if (!(typed(error) instanceof StoreError)) throw error;
  }
}

/** The one handle that may change a store, and the generation that it last committed. */
export class Writer {
  current!: Generation;
  readonly #site: Site;
  readonly #pins: Pins;
  readonly #lock: WriterLock | undefined;
  readonly #publisher: Publisher;
  readonly #stamps: Stamps;
  /** The generation in memory whose files on disk were found damaged. Nothing is acknowledged while it is current. */
  #damaged: Generation | undefined;
  /** After a rewrite of the base found no space: the bytes of runs at which to try again. */
  #postponedUntil = 0;

  constructor(site: Site, pins: Pins, create: boolean) {
    this.#site = site;
    this.#pins = pins;
    this.#stamps = new Stamps(site);
    const seen = create ? findCurrent(site) : readCurrent(site);
    site.requireLocks();
    if (!seen) {
      site.admit();
      makeDurableDirectory(site.fs, site.dir);
    }
    this.#lock = takeWriterLock(site);
    try {
      const pointer = site.locks ? findCurrent(site) : seen;
      this.#publisher = new Publisher(site, pointer, this.#lock);
      if (pointer) this.current = loadGeneration(site, pointer, { onRead: this.#stamps.note.bind(this.#stamps) });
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
    const generation = this.#prepare();
    const slot = { generation, timestamp: timestamp + 0, upkeep: this.#chooseUpkeep() };
    return new Group(this.current, slot, this.#site.limits);
  }

  publishGroup(group: Group): void {
    this.#publish(() => group.plan(), { path: group.path, transactions: group.entries.size, rows: group.rows });
  }

  /** After a failed publication: whether it was a rewrite of the base that can wait until the disk has room for it. */
  tryPostponeRewrite(group: Group, error: unknown): boolean {
    if (group.slot.upkeep !== 'rewrite' || !['ENOSPC', 'EDQUOT'].includes(causeCode(error) ?? '')) return false;
    this.#postponedUntil = 2 * totalBytes(this.current.manifest.runs) + 1;
    return true;
  }

  /** Must come before any acknowledgement that publishes nothing. */
  confirm(): void {
    if (this.#damaged === this.current) this.#prepare();
    this.#publisher.confirm();
  }

  /** Writes the current generation again from memory. If that fails, every later write tries it first. */
  repair(): void {
    this.#damaged = this.current;
    this.#prepare();
  }

  /** Repairs the current generation if another program has changed one of its files. */
  repairIfChanged(): void {
    if (this.#isDamaged()) this.#prepare();
  }

  compact(): void {
    this.repairIfChanged();
    if (this.current.manifest.runs.length === 0) return this.confirm();
    const generation = this.#publisher.prepare();
    const unchanged = { ...this.current, entries: [] };
    this.#publish(() => planParquet(this.current, generation, unchanged, this.#site.limits), { path: 'parquet' });
  }

  setCheckpoints(checkpoints: readonly CheckpointEntry[]): void {
    const generation = this.#prepare();
    this.#publish(() => planCheckpoints(this.current, generation, checkpoints), { path: 'none' });
  }

  /** The one rule of reachability: the current generation, its checkpoints and live readers. */
  collect(onFailure: 'throw' | 'go on'): number {
    const named = new Set(this.current.manifest.checkpoints.map(({ generation }) => generation));
    return this.#publisher.collect((generation) => named.has(generation) || this.#pins.has(generation), onFailure);
  }

  close(): void {
    try {
      // The copy in memory is about to go.
      if (this.#publisher.confirmed || this.#damaged) quietly(() => this.repairIfChanged());
      if (this.#publisher.confirmed) this.#collectQuietly();
    } finally {
      this.#lock?.release();
    }
  }

  #isDamaged(): boolean {
    if (this.#damaged !== this.current) this.#damaged = this.#stamps.areIntact(this.current) ? undefined : this.current;
    return this.#damaged !== undefined;
  }

  /** Gives the number for the next generation, once the current one is fit to be linked from. */
  #prepare(): number {
    const generation = this.#publisher.prepare();
    if (!this.#isDamaged()) return generation;
    this.#publish(() => planRepair(this.current, generation, this.#site.limits), { path: 'parquet', repair: true });
    this.#damaged = undefined;
    return this.#publisher.prepare();
  }

  #chooseUpkeep(): Slot['upkeep'] {
    const { runs } = this.current.manifest;
    const { maxRuns } = this.#site.limits;
    if (runs.length < Math.min(FOLD_AT_RUNS, maxRuns)) return undefined;
    if (!isWorthRewriting(this.current) || totalBytes(runs) < this.#postponedUntil) return 'fold';
    return runs.length < maxRuns ? undefined : 'rewrite';
  }

  #publish(plan: () => Successor, known: Pick<CommitStatistics, 'path'> & Partial<CommitStatistics>): void {
    const statistics = { transactions: 0, rows: 0, bytes: 0, runs: 0, peakMemoryBytes: 0, ...known };
    try {
      const { added, fresh, ...next } = plan();
      const replaced = known.path === 'parquet' && this.current ? memoryOf(this.current) : 0;
      this.#publisher.publish({ manifest: next.manifest, fresh }, (pointer, bytes) => {
        for (const entry of added) next.receipts.add(entry);
        this.current = { ...next, pointer };
        if (known.path === 'parquet') this.#postponedUntil = 0;
        Object.assign(statistics, {
          bytes,
          runs: next.manifest.runs.length,
          peakMemoryBytes: replaced + memoryOf(next) + bytes,
        });
      });
      this.#stamps.noteWritten(this.current, fresh.keys());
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
    quietly(() => this.collect('go on'));
  }
}
