/**
 * One disk that a history's last crash can leave, and the runs on it. A run is recalled from the cache if it can be, and
 * really made if not. This is the search's inner loop, so it makes no promise where nothing is asynchronous.
 */
import { invariant } from '../../base/invariant.ts';
import type { Choose } from '../../faults/choose.ts';
import type { CrashView } from '../../faults/crash/crash-view.ts';
import { digestOfPages } from '../../faults/crash/eviction.ts';
import type { Answer } from '../../faults/disk/questions.ts';
import { andThen, type Awaitable, type Machine } from '../../faults/machine.ts';
import { NotedChoices, type Chooser } from './chooser.ts';
import type { FaultModel } from './fault-model.ts';
import { recall, type CacheLeaf, type CacheNode, type RecoveryCache } from './recovery-cache.ts';
import { Recovery, startAfter, type FollowUpRun, type RecoveryStart } from './recovery.ts';
import type { Crash } from './trace.ts';
import { idAt, type Workload } from './workload.ts';

/** Counts how often `open` and `read` really ran after a crash. */
export interface Meter {
  recoveries: number;
}

/** Where recoveries run, and where they are remembered. */
export interface Recoveries {
  readonly machine: Machine;
  readonly model: FaultModel;
  readonly cache: RecoveryCache;
  readonly meter: Meter;
}

export function rootFor(cache: RecoveryCache, crash: Crash): CacheNode {
  return startAfter(crash, cache).root;
}

/** What the cache knows these operations by, when they follow a recovery. */
export function keyOfFollowUp(
  workload: Workload,
  { places, isUnread }: Pick<FollowUpRun, 'places' | 'isUnread'>,
): string {
  return `${workload.number}:${places.map((place) => idAt(workload, place)).join()}${isUnread ? ' unread' : ''}`;
}

export class CrashState {
  readonly crash: Crash;
  readonly view: CrashView;
  /** The choices that the view has made so far. */
  readonly noted: NotedChoices;
  /** Whether a follow-up wrote over bytes that were there. */
  wasOverwritten = false;
  readonly #recoveries: Recoveries;
  readonly #guess: Choose;
  readonly #start: RecoveryStart;
  /** A recovery that has opened and read, and is still running. */
  #running: Recovery | undefined;

  private constructor(recoveries: Recoveries, crash: Crash, chooser: Chooser) {
    this.crash = crash;
    this.#recoveries = recoveries;
    this.#guess = chooser.guess;
    this.#start = startAfter(crash, recoveries.cache);
    this.noted = new NotedChoices(chooser.choose);
    this.view = recoveries.model.viewAfter(crash, this.noted.choose);
  }

  /** Recalls or runs a recovery, lets `use` go on from its end, and stops its boot whatever happens. */
  static recover<Result>(
    recoveries: Recoveries,
    crash: Crash,
    chooser: Chooser,
    use: (state: CrashState, recovered: CacheLeaf) => Awaitable<Result>,
  ): Awaitable<Result> {
    const state = new CrashState(recoveries, crash, chooser);
    const abandon = (error: unknown): never => {
      state.#running?.stop();
      throw error;
    };
    try {
      const used = andThen(state.#recallOrRun(), (recovered) => use(state, recovered));
      const result = andThen(used, (value) => andThen(state.releaseMachine(), () => value));
      return result instanceof Promise ? result.catch(abandon) : result;
    } catch (error) {
      return abandon(error);
    }
  }

  /** Applies operations after the recovery, and reopens. */
  async followUp(recovered: CacheLeaf, run: FollowUpRun): Promise<CacheLeaf> {
    const { workload, view, settle, evicted } = run;
    const from = recovered.followedBy(keyOfFollowUp(workload, run) + (evicted ? ` ${digestOfPages(evicted)}` : ''));
    let leaf = recall(from, view);
    if (!leaf) {
      if (run.isUnread) {
        await this.releaseMachine();
        this.#boot(view, settle);
      } else if (!this.#running) await this.#boot(view, settle).observe();
      invariant(this.#running, 'a recovery stays running until the machine is released');
      leaf = await this.#running.followUp(run, from);
    }
    this.wasOverwritten ||= leaf.changes === 'overwrite';
    await this.releaseMachine();
    return leaf;
  }

  /** Ends the running recovery, if there is one. Only one boot is alive at a time, and learning a state takes one. */
  releaseMachine(): Awaitable<void> {
    const ending = this.#running?.end();
    if (ending) return ending.then(() => this.#forgetRecovery());
    return this.#forgetRecovery();
  }

  #forgetRecovery(): void {
    this.#running = undefined;
  }

  #recallOrRun(): Awaitable<CacheLeaf> {
    const answers: Answer[] = [];
    const known = recall(this.#start.root, this.view, answers);
    if (known) return known;
    this.#recoveries.meter.recoveries++;
    return this.#boot(this.view, this.#guess, answers).observe();
  }

  #boot(view: CrashView, guess: Choose, recalled?: readonly Answer[]): Recovery {
    const { machine, cache } = this.#recoveries;
    this.#running = new Recovery(machine, cache, this.#start, { view, guess, recalled });
    return this.#running;
  }
}
