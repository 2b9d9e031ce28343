/**
 * The files with no run of the command, with one and with two, all free of faults: *before*, *after* and *twice*. A run
 * may leave times and random ids in them, so each of the last two is kept as several samples.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Caveats } from '../base/caveats.ts';
import type { Disk } from '../faults/disk/disk.ts';
import { changedBy, isOnlyAppendedTo, pathsOf, scratchMatcher } from './changes.ts';
import { areSame, filesAt, type Files } from './files.ts';
import { namesOf } from './harm.ts';
import type { WorkingFolder } from './working-folder.ts';

const SECOND = 1000;
const MINUTE = 60_000;

export interface FinishedRun {
  readonly disk: Disk;
  readonly succeeded: boolean;
}

/** Runs the command with no fault, as boot `number`, on what a disk holds. A first run that fails is refused. */
export type RunAfter = (earlier: Disk, number: number) => Promise<FinishedRun>;

export interface Compared {
  readonly before: Files;
  readonly after: readonly Files[];
  readonly twice: readonly Files[];
}

export interface ReferenceTerms {
  readonly prepared: Disk;
  readonly folder: WorkingFolder;
  readonly scratch: readonly string[];
  readonly caveats: Caveats;
  /** Whether the command has a simulated clock and randomness. */
  readonly isSeeded: boolean;
  readonly runAfter: RunAfter;
}

export class References {
  /** Whether a second run exits 0, as the first does. */
  isRepeatable = true;
  readonly #terms: ReferenceTerms;
  readonly #after: Disk[] = [];
  readonly #twice: Disk[] = [];
  /** The ids of the inodes of *before* that any run has changed. */
  readonly #changed = new Set<number>();
  #compared: Compared | undefined;
  #sampledAt = 0;

  private constructor(terms: ReferenceTerms) {
    this.#terms = terms;
  }

  static async take(terms: ReferenceTerms): Promise<References> {
    const references = new References(terms);
    await references.#sample(1);
    // A real clock must have moved on, or a file that holds the time would seem constant.
    if (!terms.isSeeded) await sleep(SECOND - (Date.now() % SECOND) + 10);
    await references.#sample(terms.isSeeded ? 2 : 1);
    return references;
  }

  get compared(): Compared {
    return (this.#compared ??= this.#select());
  }

  /** Whether one run changes anything that is compared. */
  get changesFiles(): boolean {
    const { before, after } = this.compared;
    return after.some((files) =>
      [...before.keys(), ...files.keys()].some((path) => !areSame(before.get(path), files.get(path))),
    );
  }

  /** A file may hold the real time to the minute, so each minute gets a sample. */
  async refresh(): Promise<void> {
    if (!this.#terms.isSeeded && Math.floor(Date.now() / MINUTE) > Math.floor(this.#sampledAt / MINUTE))
      await this.#sample(1);
  }

  /** A run that meets a fault may harm a file which no other run touches. From then on that is compared too. */
  notice({ log }: Disk): void {
    const known = this.#changed.size;
    for (const effect of log.effects)
      for (const { id } of changedBy(effect)) if (id < log.firstId && id < this.#firstNewId) this.#changed.add(id);
    if (this.#changed.size === known) return;
    this.#compared = undefined;
    this.#terms.folder.generation++;
  }

  get #firstNewId(): number {
    return this.#after[0]?.log.firstId ?? Infinity;
  }

  async #sample(number: number): Promise<void> {
    const { prepared, runAfter } = this.#terms;
    this.#sampledAt = Date.now();
    const first = await runAfter(prepared, number);
    const second = await runAfter(first.disk, number + 1);
    this.#after.push(first.disk);
    this.#twice.push(second.disk);
    this.isRepeatable &&= second.succeeded;
    for (const { disk } of [first, second]) this.notice(disk);
    this.#compared = undefined;
  }

  #select(): Compared {
    const { prepared, scratch, caveats } = this.#terms;
    const runs = [...this.#after, ...this.#twice];
    const ids = new Set([
      ...this.#changed,
      ...runs.flatMap(({ log }) => log.effects.flatMap(changedBy).map(({ id }) => id)),
    ]);
    const paths = [...new Set([prepared, ...runs].flatMap((view) => pathsOf(view, ids)))].sort();
    // A directory that holds something shows in that.
    const parents = new Set(paths.map((path) => path.slice(0, Math.max(0, path.lastIndexOf('/')))));
    const leaves = paths.filter((path) => !parents.has(path));

    const isScratch = scratchMatcher(scratch);
    const kept = leaves.filter((path) => !isScratch(path));
    const rewritten = kept.filter((path) => !isOnlyAppendedTo(path, runs));
    const [old, changed] = [filesAt(prepared, rewritten), this.#after.map((view) => filesAt(view, rewritten))];
    const hasOtherChanges = changed.some((files) => rewritten.some((path) => !areSame(old.get(path), files.get(path))));
    const compared = new Set(hasOtherChanges ? rewritten : kept);
    const leftOut = leaves.filter((path) => !compared.has(path));
    if (leftOut.length > 0)
      caveats.add('files-not-compared', `Taken for scratch, a cache or a log, and not compared: ${namesOf(leftOut)}.`);

    const filesOf = (view: Disk): Files => filesAt(view, compared);
    return { before: filesOf(prepared), after: this.#after.map(filesOf), twice: this.#twice.map(filesOf) };
  }
}
