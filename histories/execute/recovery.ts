import { present } from '../../base/invariant.ts';
import { mildest, type Choose } from '../../faults/choose.ts';
import type { CrashView } from '../../faults/crash/crash-view.ts';
import { EvictedView, type AbandonedPage } from '../../faults/crash/eviction.ts';
import { LogView } from '../../faults/disk/log-view.ts';
import type { Answer } from '../../faults/disk/questions.ts';
import type { View } from '../../faults/disk/view.ts';
import { andThen, type Awaitable, type Machine } from '../../faults/machine.ts';
import type { Observation } from '../../model/observation.ts';
import { diskStartingAt, restartAfter, restartAfterExit } from './restart.ts';
import { RunningBoot } from './running-boot.ts';
import { CachingView } from './caching-view.ts';
import { CacheNode, recall, type CacheLeaf, type RecoveryCache } from './recovery-cache.ts';
import type { Crash } from './trace.ts';
import type { Workload } from './workload.ts';

export interface FollowUpRun {
  readonly workload: Workload;
  /** With none, it is a plain second restart. */
  readonly places: readonly number[];
  /** If set, the recovery has not begun, and only opens before them. */
  readonly isUnread?: true | undefined;
  readonly view: CrashView;
  /** What makes the view's open choices, for a machine that must guess them. */
  readonly settle: Choose;
  /** Pages that leave the cache before the reopen. */
  readonly evicted?: readonly AbandonedPage[] | undefined;
}

/** When a recovery starts, which is all that it knows without asking the disk. */
export interface RecoveryStart {
  readonly number: number;
  readonly time: number;
  /** The wait that came before it, if not the default. It comes again before the reopen after a follow-up. */
  readonly downtime: number | undefined;
  readonly isAfterFault: boolean;
  /** Where the cache has all that start so. */
  readonly root: CacheNode;
}

export function startAfter(crash: Crash, cache: RecoveryCache): RecoveryStart {
  const { trace, cut } = crash;
  const isAfterFault = cut.crash !== 'none' || trace.injected !== undefined || trace.after !== undefined;
  const [number, time, downtime] = [trace.number + 1, restartAfter(crash), cut.downtime];
  return { number, time, downtime, isAfterFault, root: cache.root(number, time, downtime) };
}

/** The disk that a recovery runs on. */
export interface Ground {
  readonly view: CrashView;
  /** Settles open choices for a machine that must see the whole disk before the subject starts. */
  readonly guess: Choose;
  /** The view's answers to the cache's questions, as far as the cache knew them. */
  readonly recalled?: readonly Answer[] | undefined;
}

/** The last boot of a history, really running. Each question that it puts to the crash view goes into the cache. */
export class Recovery {
  readonly #machine: Machine;
  readonly #cache: RecoveryCache;
  readonly #start: RecoveryStart;
  readonly #view: CachingView;
  readonly #boot: RunningBoot;
  #guess: Choose;
  #latest: Observation | undefined;
  #isStopped = false;

  constructor(machine: Machine, cache: RecoveryCache, start: RecoveryStart, { view, guess, recalled }: Ground) {
    const { number, time, isAfterFault } = start;
    this.#machine = machine;
    this.#cache = cache;
    this.#start = start;
    this.#view = new CachingView(view, cache, start.root, machine.traits.deterministic, recalled);
    this.#guess = guess;
    this.#boot = new RunningBoot(machine, {
      disk: diskStartingAt(time, number, this.#view),
      number,
      last: true,
      isAfterFault: () => isAfterFault,
      peek: () => this.#view.view.fork(this.#guess),
    });
  }

  observe(): Awaitable<CacheLeaf> {
    return andThen(this.#boot.observe(), (observation) => this.#conclude(observation));
  }

  /** Applies operations, closes, reopens with no fault and reads again, on a view whose open choices `settle` makes. */
  async followUp(
    { workload, places, isUnread, view, settle, evicted }: FollowUpRun,
    from: CacheNode,
  ): Promise<CacheLeaf> {
    this.#view.resume(view, from);
    this.#guess = settle;
    const unopened = isUnread && (await this.#boot.open());
    const failure = unopened ?? (await this.#boot.apply(workload, places)) ?? (await this.#boot.close());
    if (failure) return this.#conclude(failure);
    this.stop();

    const { disk: written, hasExitedCleanly } = this.#boot;
    const { log } = written;
    // A restart on the same disk would only show the same again.
    if (places.length === 0 && log.effects.length === 0)
      return this.#conclude(present(this.#latest, 'a second restart comes after a recovery'));
    const onceEvicted = (left: View): View => (evicted ? new EvictedView(left, log, evicted) : left);
    const leftOn = (base: CrashView): CrashView =>
      Object.assign(onceEvicted(new LogView(base, log, Infinity)), { fork: (by: Choose) => leftOn(base.fork(by)) });
    const { downtime } = this.#start;
    const [number, time] = [this.#start.number + 1, restartAfterExit(written, downtime)];
    const root = this.#cache.root(number, time, downtime);
    const reopened = await this.#reopen({ ...this.#start, number, time, root }, leftOn(view));

    // The follow-up rests on all that the reopen asked, so put those questions through to this one's view.
    if (recall(root, onceEvicted(written)) !== reopened) this.#view.resume(view, new CacheNode());
    const leaf = this.#view.conclude(reopened.result);
    leaf.time = reopened.time;
    if (log.effects.some((it) => it.type === 'write' && it.offset < it.sizeBefore)) leaf.changes = 'overwrite';
    leaf.wasCutShort = !hasExitedCleanly;
    return leaf;
  }

  /** Stops. A subject whose modules will serve the next boot too is closed first, so that it is left tidy. */
  end(): Awaitable<void> {
    const { inProcess, freshModules } = this.#machine.traits;
    if (freshModules || !inProcess) return this.stop();
    this.#view.leave(mildest);
    return andThen(this.#boot.close(), () => this.stop());
  }

  stop(): void {
    if (!this.#isStopped) this.#boot.stop();
    this.#isStopped = true;
  }

  /** Many crash states come to one disk once they are repaired, so the reopen after a follow-up is mostly known. */
  async #reopen(start: RecoveryStart, view: CrashView): Promise<CacheLeaf> {
    const recalled: Answer[] = [];
    const known = recall(start.root, view, recalled);
    if (known) return known;
    const recovery = new Recovery(this.#machine, this.#cache, start, { view, guess: this.#guess, recalled });
    try {
      const leaf = await recovery.observe();
      await recovery.end();
      return leaf;
    } finally {
      recovery.stop();
    }
  }

  #conclude(observation: Observation): CacheLeaf {
    const leaf = this.#view.conclude(observation);
    this.#latest = observation;
    if (leaf.changes === 'none' && this.#boot.disk.log.effects.length > 0) leaf.changes = 'some';
    leaf.time = this.#boot.disk.clock();
    leaf.hasWorkLeft = this.#boot.hasWorkLeft;
    leaf.mayRace = this.#boot.mayRace;
    return leaf;
  }
}
