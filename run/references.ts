/**
 * The files that runs with no fault leave. With one command those are *before*, *after* and *twice*. With several there
 * is a stage for each order of some of them. A run may leave times and random ids, so each is kept as several samples.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Caveats } from '../base/caveats.ts';
import { present } from '../base/invariant.ts';
import type { Disk } from '../faults/disk/disk.ts';
import { changedBy, isOnlyAppendedTo, pathsOf, scratchMatcher } from './changes.ts';
import { areSame, filesAt, type Files } from './compared-files.ts';
import { namesOf } from './harm.ts';
import type { WorkingFolder } from './working-folder.ts';

const SECOND = 1000;
const MINUTE = 60_000;

/** Commands by their place. The one after `--` is 0. */
export type Order = readonly number[];

export interface FinishedRun {
  readonly disk: Disk;
  readonly succeeded: boolean;
}

/** Runs commands in turn with no fault, as boot `number`, on what a disk holds. */
export type RunAfter = (earlier: Disk, number: number, order: Order) => Promise<FinishedRun>;

export interface Stage {
  readonly order: Order;
  readonly files: readonly Files[];
  /** After one more run of command 0. */
  readonly next: readonly Files[];
}

export interface Compared {
  readonly before: Files;
  /** The longest order first, and the empty one last. */
  readonly stages: readonly Stage[];
}

export interface ReferenceTerms {
  readonly commands: number;
  readonly prepared: Disk;
  readonly folder: WorkingFolder;
  readonly scratch: readonly string[];
  readonly caveats: Caveats;
  /** Whether the commands have a simulated clock and randomness. */
  readonly isSeeded: boolean;
  readonly runAfter: RunAfter;
}

interface Samples {
  readonly order: Order;
  readonly disks: Disk[];
  readonly next: Disk[];
}

export class References {
  /** Whether one more run of the command exits 0, as its first does. */
  isRepeatable = true;
  readonly #terms: ReferenceTerms;
  readonly #samples: readonly Samples[];
  /** The ids of the inodes of *before* that any run has changed. */
  readonly #changed = new Set<number>();
  #firstNewId = Infinity;
  #compared: Compared | undefined;
  #sampledAt = 0;

  private constructor(terms: ReferenceTerms) {
    this.#terms = terms;
    const orders = ordersOf(Array.from({ length: terms.commands }, (_, place) => place));
    this.#samples = orders.sort((a, b) => b.length - a.length).map((order) => ({ order, disks: [], next: [] }));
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

  /** Whether the commands change anything that is compared. */
  get changesFiles(): boolean {
    const { before, stages } = this.compared;
    return stages.some(({ files }) => files.some((it) => differ(before, it)));
  }

  /** A file may hold the real time to the minute, so each minute gets a sample. */
  async refresh(): Promise<void> {
    const isDue = Math.floor(Date.now() / MINUTE) > Math.floor(this.#sampledAt / MINUTE);
    if (isDue && !this.#terms.isSeeded) await this.#sample(1);
  }

  /** A run that meets a fault may harm a file which no other run touches. From then on that is compared too. */
  notice({ log }: Disk): void {
    const known = this.#changed.size;
    this.#firstNewId = Math.min(this.#firstNewId, log.firstId);
    for (const { id } of log.effects.flatMap(changedBy)) if (id < this.#firstNewId) this.#changed.add(id);
    if (this.#changed.size === known) return;
    this.#compared = undefined;
    this.#terms.folder.generation++;
  }

  async #sample(number: number): Promise<void> {
    const { prepared, runAfter } = this.#terms;
    this.#sampledAt = Date.now();
    for (const { order, disks, next } of this.#samples) {
      const first = await runAfter(prepared, number, order);
      // One command may need what another makes.
      if (!first.succeeded) continue;
      const second = await runAfter(first.disk, number + 1, [0]);
      disks.push(first.disk);
      next.push(second.disk);
      this.isRepeatable &&= second.succeeded;
      for (const { disk } of [first, second]) this.notice(disk);
    }
    this.#compared = undefined;
  }

  #select(): Compared {
    const { prepared } = this.#terms;
    const paths = this.#comparedPaths();
    const filesOf = (disk: Disk): Files => filesAt(disk, paths);
    const before = filesOf(prepared);
    const stages = this.#samples
      .filter(({ disks }) => disks.length > 0)
      .map(({ order, disks, next }) => ({ order, files: disks.map(filesOf), next: next.map(filesOf) }));
    const alone = stages.find(({ order }) => order.join() === '0');
    return {
      before,
      stages: [...stages, { order: [], files: [before], next: present(alone, 'the command works').files }],
    };
  }

  #comparedPaths(): string[] {
    const { prepared, scratch, caveats } = this.#terms;
    const firstRuns = this.#samples.flatMap(({ disks }) => disks);
    const runs = [...firstRuns, ...this.#samples.flatMap(({ next }) => next)];
    const inodes = runs.flatMap(({ log }) => log.effects.flatMap(changedBy));
    const ids = new Set([...this.#changed, ...inodes.map(({ id }) => id)]);
    const paths = [...new Set([prepared, ...runs].flatMap((view) => pathsOf(view, ids)))].sort();
    // A directory that holds something shows in that.
    const parents = new Set(paths.map((path) => path.slice(0, Math.max(0, path.lastIndexOf('/')))));
    const leaves = paths.filter((path) => !parents.has(path));

    const isScratch = scratchMatcher(scratch);
    const kept = leaves.filter((path) => !isScratch(path));
    const rewritten = kept.filter((path) => !isOnlyAppendedTo(path, runs));
    const old = filesAt(prepared, rewritten);
    const compared = firstRuns.some((run) => differ(old, filesAt(run, rewritten))) ? rewritten : kept;
    const leftOut = new Set(leaves);
    for (const path of compared) leftOut.delete(path);
    if (leftOut.size > 0)
      caveats.add('files-not-compared', `Taken for scratch, a cache or a log, and not compared: ${namesOf(leftOut)}.`);
    return compared;
  }
}

function differ(one: Files, other: Files): boolean {
  return [...one.keys(), ...other.keys()].some((path) => !areSame(one.get(path), other.get(path)));
}

/** Every order of one or more of them. Of equally long ones, that of the command line comes first. */
function ordersOf(places: Order): Order[] {
  return places.flatMap((first) => [
    [first],
    ...ordersOf(places.filter((it) => it !== first)).map((rest) => [first, ...rest]),
  ]);
}
