/** Runs with no fault, from which the expected states are learned when the scenario has no model. */
import { CannotCheck } from '../../base/cannot-check.ts';
import type { Disk } from '../../faults/disk/disk.ts';
import type { BootSettings, LateAct } from '../../faults/machine.ts';
import { isStepFailure, type Observation, type StepFailure } from '../../model/observation.ts';
import type { Sequence } from '../../model/sequence.ts';
import { inspectedStateOf, type State } from '../../model/state.ts';
import { diskAfter, withBoot, type RunningBoot } from './running-boot.ts';
import type { Harness } from './harness.ts';
import { idAt, placesOf, type Workload } from './workload.ts';

const STEPS_AHEAD = 8;
const MOST_TIMERS_BETWEEN_READS = 64;

/** When the operations of a history began, by their place, and when to read after the last. */
export interface Timetable {
  readonly beganAt: ReadonlyMap<number, number>;
  readonly readAt: readonly number[];
}

/** After how many operations a run reads, and what it has read there. */
interface Way {
  readonly readsAfter: (length: number) => boolean;
  readonly states: State[];
}

const ALWAYS = (): boolean => true;

export class Learner {
  readonly #harness: Harness;
  readonly #workload: Workload;
  readonly #firstBoot: number;

  /** `firstBoot` gives the clock, pid and randomness. */
  constructor(harness: Harness, workload: Workload, firstBoot = 1) {
    this.#harness = harness;
    this.#workload = workload;
    this.#firstBoot = firstBoot;
  }

  /** What `read` gives on the live system after a sequence. Nothing if the subject does not take that sequence. */
  after(sequence: Sequence): Promise<State | undefined> {
    return this.#run(sequence, this.#newDisk(), undefined);
  }

  /** What `read` gives after the sequence, a close and a restart. */
  async afterRestart(sequence: Sequence): Promise<State | undefined> {
    const left = this.#newDisk();
    if (!(await this.#run(sequence, left, undefined))) return undefined;
    const number = this.#firstBoot + 1;
    const settings = { disk: diskAfter(left, number), number, isAfterFault: (): boolean => true };
    return withBoot(this.#harness.machine, settings, async (boot) => {
      const observation = await boot.observe();
      await boot.close();
      return isStepFailure(observation) ? undefined : observation;
    });
  }

  /** What `read` gives before each operation and after the last. */
  along(sequence: Sequence): Promise<State[]> {
    return this.#along(sequence, { states: [], readsAfter: ALWAYS }, false);
  }

  async #along(sequence: Sequence, way: Way, readsAtRest: boolean): Promise<State[]> {
    const last = await this.#run(sequence, this.#newDisk(), way, readsAtRest);
    if (last) way.states[sequence.length] = last;
    return way.states;
  }

  /** The keys of the states along a sequence, as far as the subject gets. */
  async keysAlong(sequence: Sequence): Promise<string[]> {
    return (await this.#asFarAlong(sequence, ALWAYS, false)).map(({ key }) => key);
  }

  /** Those states themselves, each read as `after` would read it. Where it does not read, the list has a hole. */
  atRestAlong(sequence: Sequence, readsAfter: Way['readsAfter'] = ALWAYS): Promise<State[]> {
    return this.#asFarAlong(sequence, readsAfter, true);
  }

  async #asFarAlong(sequence: Sequence, readsAfter: Way['readsAfter'], readsAtRest: boolean): Promise<State[]> {
    const states: State[] = [];
    try {
      await this.#along(sequence, { states, readsAfter }, readsAtRest);
    } catch (error) {
      // Runs that matter to the verdict meet the same trouble, and report it.
      if (!(error instanceof CannotCheck)) throw error;
    }
    return states;
  }

  /** The states that the next few operations would give, which show what `read` hides of this one. */
  async future(from: Sequence): Promise<string> {
    const ahead = placesOf(this.#workload)
      .filter((place) => !from.has(place))
      .slice(0, STEPS_AHEAD);
    if (ahead.length === 0) return '';
    const sequence = ahead.reduce((longer, place) => longer.plus(place, from.boot), from);
    return (await this.keysAlong(sequence)).slice(from.length + 1).join();
  }

  /** What `read` gives after a sequence on a live system: at the times of a timetable, and after the timers between them. */
  statesOverTime(sequence: Sequence, { beganAt, readAt }: Timetable, lateActs?: readonly LateAct[]): Promise<State[]> {
    const settings = { ...this.#settingsFor(sequence, this.#newDisk()), lateActs };
    return withBoot(this.#harness.machine, settings, async (boot) => {
      const states: State[] = [];
      let failure = await boot.open();
      for (const { operation } of sequence.steps())
        failure ??=
          (await boot.waitUntil(beganAt.get(operation) ?? 0)) ?? (await boot.apply(this.#workload, [operation]));
      for (const time of withTimersBetween(readAt, boot)) {
        const observation = failure ?? (await boot.waitUntil(time)) ?? (await boot.read());
        if (isStepFailure(observation)) break;
        if (observation.key !== states.at(-1)?.key) states.push(observation);
      }
      await boot.close();
      return states;
    });
  }

  #settingsFor(sequence: Sequence, disk: Disk): BootSettings {
    const number = this.#firstBoot;
    const boots = new Map(
      sequence.steps().map(({ operation, boot }) => [idAt(this.#workload, operation), boot + number - 1]),
    );
    return { disk, number, numberFor: (id) => boots.get(id) ?? number };
  }

  #newDisk(): Disk {
    return diskAfter(this.#harness.prepared, this.#firstBoot);
  }

  #run(sequence: Sequence, disk: Disk, onTheWay: Way | undefined, readsAtRest = true): Promise<State | undefined> {
    // A write that lags behind its acknowledgement is still part of what the operation means.
    const settings = { ...this.#settingsFor(sequence, disk), readsAtRest: readsAtRest && !this.#harness.expiresSoon };
    const when = sequence.length === 0 ? ' and before any operation' : '';
    return withBoot(this.#harness.machine, settings, async (boot) => {
      const unopened = await boot.open();
      if (unopened) throw boot.refusalFor(unopened, when);
      const places = sequence.steps().map(({ operation }) => operation);
      const failure = await (onTheWay
        ? this.#applyReading(boot, places, onTheWay)
        : boot.apply(this.#workload, places));
      const observation: Observation = failure ?? (await boot.read(inspectedStateOf));
      // Leaving an operation out can make a later one invalid. Such a sequence simply cannot happen.
      if (isStepFailure(observation) && sequence.isStraight) throw boot.refusalFor(observation, when);
      await boot.close();
      return isStepFailure(observation) ? undefined : observation;
    });
  }

  async #applyReading(
    boot: RunningBoot,
    places: readonly number[],
    { states, readsAfter }: Way,
  ): Promise<StepFailure | undefined> {
    for (const [length, place] of places.entries()) {
      if (readsAfter(length)) {
        const observation = await boot.read();
        if (isStepFailure(observation)) throw boot.refusalFor(observation);
        states[length] = observation;
      }
      const failure = await boot.apply(this.#workload, [place]);
      if (failure) return failure;
    }
    return undefined;
  }
}

function* withTimersBetween(times: readonly number[], boot: RunningBoot): Generator<number> {
  for (const [place, time] of times.entries()) {
    for (let left = MOST_TIMERS_BETWEEN_READS; place > 0 && left > 0 && boot.nextTimerAt < time; left--)
      yield boot.nextTimerAt;
    yield time;
  }
}
