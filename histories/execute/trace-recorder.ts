import type { Choose } from '../../faults/choose.ts';
import type { Disk } from '../../faults/disk/disk.ts';
import type { FallibleCall } from '../../faults/disk/injector.ts';
import { IO_FAULTS } from '../../faults/fault-classes.ts';
import { IoFaults, type IoFault } from '../../faults/io/io-faults.ts';
import type { BootSettings } from '../../faults/machine.ts';
import type { BootSchedule, ChoiceList } from '../../faults/schedule.ts';
import type { Exchange } from '../../model/linearizations.ts';
import type { Client } from './running-boot.ts';
import { listOf, withoutTrailingZeros, type Chooser } from './chooser.ts';
import type { FaultModel } from './fault-model.ts';
import type { InjectedFault, Mark } from './trace.ts';
import { idAt, type Workload } from './workload.ts';

/** A caller gives up after this many failed operations. Each one doubles the states that are allowed. */
const MOST_FAILURES = 3;

/** Stands between one boot and the chooser. It writes down the boot's marks, and the choices as its schedule. */
export class TraceRecorder {
  readonly marks: Mark[] = [];
  injected: InjectedFault | undefined;
  readonly #workload: Workload;
  readonly #chooser: Chooser;
  readonly #concurrency: number;
  readonly #choices: Record<ChoiceList, number[]>;
  #injector: IoFaults | undefined;
  #position = { operation: -1, offset: 0 };
  #fault: BootSchedule['fault'];
  #until: number | undefined;

  /** `survivors` are the choices that were made for this boot before it began. */
  constructor(workload: Workload, chooser: Chooser, concurrency: number, survivors: readonly number[] = []) {
    this.#workload = workload;
    this.#chooser = chooser;
    this.#concurrency = concurrency;
    this.#choices = { survivors: [...survivors], order: [], space: [], switch: [] };
  }

  readonly choose: Choose = (options, topic) => {
    const choice = this.#chooser.choose(options, topic);
    this.#choices[listOf(topic)].push(choice);
    return choice;
  };

  /** The choices that the machine puts to this boot's chooser. */
  get decisions(): Pick<BootSettings, 'order' | 'idles'> {
    return {
      order: this.#concurrency > 1 ? (pending) => this.choose(pending, 'order') : undefined,
      idles: () => !this.injected && this.choose(2, 'order') === 1,
    };
  }

  /** Whether the subject has been given an I/O error, after which it may fail in any way. */
  get hasMetError(): boolean {
    return this.injected !== undefined && this.injected.fault !== 'lost-flush';
  }

  get schedule(): BootSchedule {
    const { survivors, order, space } = this.#choices;
    return {
      survivors: withoutTrailingZeros(survivors),
      order: withoutTrailingZeros(order),
      space: withoutTrailingZeros(space),
      switch: withoutTrailingZeros(this.#choices.switch),
      until: this.#until,
      fault: this.#fault,
    };
  }

  /** Offers the chooser every call on this disk that one of the model's I/O faults could strike. */
  offerFaults(disk: Disk, model: FaultModel): void {
    if (!model.hasAny(IO_FAULTS)) return;
    const pick = (options: readonly IoFault[], { call, path }: FallibleCall): IoFault | undefined => {
      const fault = this.#chooser.fault(options, this.#position);
      if (!fault) return undefined;
      this.injected = { ...fault, at: disk.log.effects.length, call, path };
      this.#fault = { ...fault, ...this.#position };
      return fault;
    };
    const injector = new IoFaults(model.faults, model.rules, this.choose, pick, () => disk.clock());
    this.#injector = injector;
    disk.injector = (call) => {
      const failure = injector.inject(call);
      this.#position.offset++;
      return failure;
    };
  }

  /** Those of these operations that the chooser lets this boot apply. */
  admitted(places: readonly number[]): readonly number[] {
    const ids = places.map((place) => idAt(this.#workload, place));
    const length = this.#chooser.length(ids);
    if (length < ids.length) this.#until = ids[length - 1] ?? -1;
    return places.slice(0, length);
  }

  mark(disk: Disk, exchange: Exchange, error?: string): void {
    this.marks.push({ ...exchange, at: disk.log.effects.length, error });
  }

  /** A caller that goes on after an error if there was cause for one: an I/O fault, or `expectsErrors`. */
  client(disk: Disk, expectsErrors: boolean): Client {
    let failures = 0;
    return {
      concurrency: this.#concurrency,
      goesOn: () => failures < MOST_FAILURES,
      began: (operation) => {
        this.#position = { operation: idAt(this.#workload, operation), offset: 0 };
        this.#injector?.operationBegins();
        this.mark(disk, { type: 'began', operation });
      },
      acknowledged: (operation) => this.mark(disk, { type: 'acknowledged', operation }),
      tolerates: (operation, { text }) => {
        if (!this.hasMetError && !expectsErrors) return false;
        failures++;
        this.mark(disk, { type: 'failed', operation }, text);
        return true;
      },
    };
  }
}
