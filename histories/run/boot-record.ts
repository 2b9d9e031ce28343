import type { Disk } from '../../faults/disk/disk.ts';
import { IoFaults } from '../../faults/io/io-faults.ts';
import type { Boot } from '../../faults/machine.ts';
import type { Mark } from '../../model/standing.ts';
import { troubleOf, type Unreturned } from './observation.ts';
import { noting, withoutTrailingZeros, type BootPlan, type Chooser } from './plan.ts';
import type { LoggedMark, Strike } from './stage.ts';
import { entry } from './apply.ts';
import type { Trial } from './trial.ts';

/** A caller gives up after this many failed operations. Each one doubles the states that are allowed. */
const MOST_FAILURES = 3;

const IO_FAULTS = new Set(['enospc', 'eio', 'lost-flush']);

/** Applies operations in one boot, lets the chooser strike it, and notes what happened when. */
export class BootRecord {
  readonly disk: Disk;
  readonly start: number;
  readonly marks: LoggedMark[] = [];
  readonly order: ((pending: number) => number) | undefined;
  readonly idles: () => boolean;
  strike: Strike | undefined;
  readonly #trial: Trial;
  readonly #chooser: Chooser;
  readonly #survivors: readonly number[];
  readonly #orders: number[] = [];
  readonly #spaces: number[] = [];
  readonly #faults: IoFaults | undefined;
  #moment = { operation: -1, offset: 0 };
  #fault: BootPlan['fault'];
  #until: number | undefined;

  constructor(trial: Trial, chooser: Chooser, disk: Disk, mayStrike: boolean, survivors: readonly number[] = []) {
    this.disk = disk;
    this.start = disk.log.effects.length;
    this.#trial = trial;
    this.#chooser = chooser;
    this.#survivors = survivors;
    const chooseOrder = noting(chooser.choose, this.#orders);
    if (this.#concurrency > 1) this.order = (pending) => chooseOrder(pending, 'order');
    this.idles = () => !this.strike && chooseOrder(2, 'order') === 1;
    if (!mayStrike || !trial.settings.faults.some(({ fault }) => IO_FAULTS.has(fault))) return;

    const chooseSpace = noting(chooser.choose, this.#spaces);
    const faults = new IoFaults(trial.settings.faults, trial.rules, chooseSpace, (options, { call, path }) => {
      const fault = chooser.fault(options, this.#moment);
      if (fault) this.strike = { ...fault, at: disk.log.effects.length, call, path };
      if (fault) this.#fault = { ...fault, ...this.#moment };
      return fault;
    });
    this.#faults = faults;
    disk.injector = (call) => {
      const failure = faults.inject(call);
      this.#moment.offset++;
      return failure;
    };
  }

  /** Whether the subject has been given an I/O error. */
  get isTroubled(): boolean {
    return this.strike !== undefined && this.strike.fault !== 'lost-flush';
  }

  get plan(): BootPlan {
    const [survivors, order, space] = [this.#survivors, this.#orders, this.#spaces].map(withoutTrailingZeros);
    return { survivors, order, space, until: this.#until, fault: this.#fault };
  }

  get #concurrency(): number {
    return this.#trial.lab.source.scenario.concurrency ?? 1;
  }

  mark(mark: Mark, error?: string): void {
    this.marks.push({ ...mark, at: this.disk.log.effects.length, error });
  }

  /** Those of these operations that the chooser lets this boot apply. */
  upcoming(places: readonly number[]): readonly number[] {
    const ids = places.map((place) => this.#trial.workload.ids[place]!);
    const length = this.#chooser.length(ids);
    if (length < ids.length) this.#until = ids[length - 1] ?? -1;
    return places.slice(0, length);
  }

  /** Gives what stopped the operations, if anything did. */
  async apply(
    boot: Boot,
    places: readonly number[],
    mayThrow = false,
  ): Promise<{ step: 'apply'; result: Unreturned } | undefined> {
    const { workload } = this.#trial;
    const running = new Map<number, number>();
    let [started, failures] = [0, 0];
    let stopped: Unreturned | undefined;

    await boot.apply({
      concurrency: this.#concurrency,
      next: () => {
        if (stopped || started === places.length || failures >= MOST_FAILURES) return undefined;
        const operation = places[started++]!;
        const next = entry(workload, operation);
        running.set(next.index, operation);
        this.#moment = { operation: next.index, offset: 0 };
        this.#faults?.operationBegins();
        this.mark({ type: 'began', operation });
        return next;
      },
      ended: (index, result) => {
        const operation = running.get(index)!;
        if (result.status === 'returned') {
          this.mark({ type: 'acknowledged', operation });
        } else if (result.status === 'threw' && (this.isTroubled || mayThrow)) {
          failures++;
          this.mark({ type: 'failed', operation }, troubleOf('apply', result).text);
        } else if (stopped?.status !== 'died' && stopped?.status !== 'hung') {
          stopped = result;
        }
      },
    });
    return stopped && { step: 'apply', result: stopped };
  }
}
