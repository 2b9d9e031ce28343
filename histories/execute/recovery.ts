import { present } from '../../base/invariant.ts';
import { mildest, type Choose } from '../../faults/choose.ts';
import type { CrashView } from '../../faults/crash/crash-view.ts';
import { EvictedView, type AbandonedPage } from '../../faults/crash/eviction.ts';
import type { Disk } from '../../faults/disk/disk.ts';
import { LogView } from '../../faults/disk/log-view.ts';
import type { View } from '../../faults/disk/view.ts';
import { andThen, type Awaitable, type Machine } from '../../faults/machine.ts';
import type { Observation } from '../../model/observation.ts';
import { diskAfterExit, diskStartingAt, restartAfter } from './restart.ts';
import { RunningBoot } from './running-boot.ts';
import type { CachingView } from './caching-view.ts';
import type { CacheLeaf, CacheNode } from './recovery-cache.ts';
import type { Crash } from './trace.ts';
import type { Workload } from './workload.ts';

export interface FollowUpRun {
  readonly workload: Workload;
  /** With none, it is a plain second restart. */
  readonly places: readonly number[];
  readonly view: CrashView;
  /** What makes the view's open choices, for a machine that must guess them. */
  readonly settle: Choose;
  /** Pages that leave the cache before the reopen. */
  readonly evicted?: readonly AbandonedPage[] | undefined;
}

/** The last boot of a history, really running. Each question that it puts to the crash view goes into the cache. */
export class Recovery {
  readonly #machine: Machine;
  readonly #view: CachingView;
  readonly #isAfterFault: boolean;
  #guess: Choose;
  #number: number;
  #boot: RunningBoot;
  #latest: Observation | undefined;

  /** `guess` settles open choices for a machine that must see the whole disk before the subject starts. */
  constructor(machine: Machine, crash: Crash, view: CachingView, guess: Choose) {
    const { trace, cut } = crash;
    this.#machine = machine;
    this.#view = view;
    this.#isAfterFault = cut.crash !== 'none' || trace.injected !== undefined || trace.after !== undefined;
    this.#guess = guess;
    this.#number = trace.number + 1;
    this.#boot = this.#start(diskStartingAt(restartAfter(crash), this.#number, view), () => this.#peek());
  }

  observe(): Awaitable<CacheLeaf> {
    return andThen(this.#boot.observe(), (observation) => this.#conclude(observation));
  }

  /** Applies operations, closes, reopens with no fault and reads again, on a view whose open choices `settle` makes. */
  async followUp({ workload, places, view, settle, evicted }: FollowUpRun, from: CacheNode): Promise<CacheLeaf> {
    const recovered = present(this.#latest, 'a follow-up comes after a recovery');
    this.#view.resume(view, from);
    this.#guess = settle;
    const failure = (await this.#boot.apply(workload, places)) ?? (await this.#boot.close());
    if (failure) return this.#conclude(failure);
    this.#boot.stop();

    const { disk: written, hasExitedCleanly } = this.#boot;
    const { effects } = written.log;
    // A restart on the same disk would only show the same again.
    if (places.length === 0 && effects.length === 0) return this.#conclude(recovered);
    const onceEvicted = (left: View): View => (evicted ? new EvictedView(left, written.log, evicted) : left);
    const peek = (): View => onceEvicted(new LogView(this.#peek(), written.log, Infinity));
    this.#boot = this.#start(diskAfterExit(written, ++this.#number, onceEvicted(written)), peek);
    const leaf = await this.observe();
    if (effects.some((it) => it.type === 'write' && it.offset < it.sizeBefore)) leaf.changes = 'overwrite';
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
    this.#boot.stop();
  }

  #start(disk: Disk, peek: () => View): RunningBoot {
    const isAfterFault = (): boolean => this.#isAfterFault;
    return new RunningBoot(this.#machine, { disk, number: this.#number, last: true, isAfterFault, peek });
  }

  #peek(): View {
    return this.#view.view.fork(this.#guess);
  }

  #conclude(observation: Observation): CacheLeaf {
    const leaf = this.#view.conclude(observation);
    this.#latest = observation;
    if (leaf.changes === 'none' && this.#boot.disk.log.effects.length > 0) leaf.changes = 'some';
    leaf.time = this.#boot.disk.clock();
    leaf.hasWorkLeft = this.#boot.hasWorkLeft;
    return leaf;
  }
}
