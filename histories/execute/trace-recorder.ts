import { invariant } from '../../base/invariant.ts';
import { unnumbered } from '../../base/numbering.ts';
import type { Disk } from '../../faults/disk/disk.ts';
import { isWriting, type FallibleCall } from '../../faults/disk/injector.ts';
import { IO_FAULTS, isReading } from '../../faults/fault-classes.ts';
import { IoFaults, type IoFault } from '../../faults/io/io-faults.ts';
import type { Choices, HastenedTimer } from '../../faults/machine.ts';
import type { BootSchedule } from '../../faults/schedule.ts';
import type { Exchange } from '../../model/linearizations.ts';
import type { Behaviour } from '../../model/scenario.ts';
import type { Client } from './running-boot.ts';
import { NotedChoices, type Chooser } from './chooser.ts';
import { isDurable } from './durability.ts';
import type { FaultModel } from './fault-model.ts';
import type { InjectedFault, Mark, Signal } from './trace.ts';
import { idAt, type Workload } from './workload.ts';

/** A caller gives up after this many failed operations. Each one doubles the states that are allowed. */
const MOST_FAILURES = 3;

/** What the traced boots of one workload have in common. */
export interface TraceTerms {
  readonly scenario: Behaviour;
  readonly workload: Workload;
  readonly model: FaultModel;
  readonly concurrency: number;
}

/** Stands between one boot and the chooser. It writes down the boot's marks, and the choices as its schedule. */
export class TraceRecorder {
  readonly marks: Mark[] = [];
  readonly noted: NotedChoices;
  injected: InjectedFault | undefined;
  signal: Signal | undefined;
  delayedAt: string | undefined;
  hastened: HastenedTimer | undefined;
  /** Whether a race was kept from a second departure. */
  couldDepartAgain = false;
  readonly #terms: TraceTerms;
  readonly #chooser: Chooser;
  #injector: IoFaults | undefined;
  /** The operation that began last, and how many calls that write, and how many others, have been made since. */
  #position = { operation: -1, writing: 0, others: 0 };
  #fault: BootSchedule['fault'];
  #until: number | undefined;
  #hasTurned = false;
  /** How many operations may still begin. */
  #operationsLeft = Infinity;

  /** `earlier` are the choices that were made for this boot before it began. */
  constructor(terms: TraceTerms, chooser: Chooser, earlier?: NotedChoices) {
    this.#terms = terms;
    this.#chooser = chooser;
    this.noted = new NotedChoices(chooser.choose, earlier);
  }

  /** The choices of a process that runs beside others. They can tell any two of its orders apart. */
  choicesInGroup(disk: Disk): Choices {
    const { choose } = this.noted;
    return {
      order: this.#terms.concurrency > 1 ? (pending) => choose(pending, 'order') : undefined,
      idles: this.#idles,
      turn: (options) => choose(options, 'turn'),
      signal: this.#signalsOn(disk, false),
    };
  }

  /** The choices of a process that has the disk to itself. */
  choices(disk: Disk, hasHadFault: boolean, keepsPlainOrder = false): Choices {
    const { choose } = this.noted;
    const order: Choices['order'] =
      this.#terms.concurrency > 1 ? (pending, distinct) => choose(pending, 'order', distinct) : undefined;
    if (keepsPlainOrder || this.#terms.model.focus.isPlainOrder) return { idles: this.#idles, order };
    return {
      idles: this.#idles,
      order,
      turn: (options, distinct) => choose(options, 'turn', distinct),
      signal: hasHadFault ? undefined : this.#signalsOn(disk, true),
      nothingNew: () => this.#chooser.nothingNew?.(),
      hastens: this.#hastens,
      stalls: this.#delays,
    };
  }

  /** The choices of a recovery that departs once: by a signal as it starts, or by a turn before its operation has ended. */
  choicesOfRace(disk: Disk): Choices {
    const turn: Choices['turn'] = (options, distinct) => {
      const isOver = this.marks.some(({ type }) => type === 'acknowledged' || type === 'failed');
      this.couldDepartAgain ||= this.hasDeparted && !isOver && (distinct?.length ?? options) > 1;
      if (isOver || this.hasDeparted) return distinct?.[0] ?? 0;
      const pick = this.noted.choose(options, 'turn', distinct);
      this.#hasTurned = pick > 0;
      return pick;
    };
    const signals = this.#signalsOn(disk, true);
    const signal: Choices['signal'] = (handled) =>
      this.hasDeparted || this.marks.length > 0 ? undefined : signals?.(handled);
    return { turn, signal, hastens: this.#hastens, delaying: this.#delays };
  }

  /** Whether the one departure of a race has come. */
  get hasDeparted(): boolean {
    return this.#hasTurned || this.signal !== undefined;
  }

  readonly #delays: Choices['delaying'] = (site) => void (this.delayedAt ??= site);

  readonly #hastens: Choices['hastens'] = (timer) => void (this.hastened = timer);

  readonly #idles = (): boolean => !this.injected && this.noted.choose(2, 'order') === 1;

  /** A boot gets one signal, and none once an I/O fault has struck. */
  #signalsOn(disk: Disk, isAlone: boolean): Choices['signal'] {
    if (!this.#terms.model.hasAny(['term'])) return undefined;
    return (handled) => {
      if (this.injected || this.signal) return undefined;
      const name = handled[this.noted.choose(handled.length + 1, 'signal') - 1];
      if (name) this.signal = { name, effects: disk.log.effects.length, marks: this.marks.length };
      if (name && isAlone) this.#operationsLeft = 0;
      return name;
    };
  }

  get hasLeftPlainOrder(): boolean {
    return this.noted.deviatesIn('order') || this.noted.deviatesIn('turn') || this.signal !== undefined;
  }

  /** Whether the subject has been given an I/O error, after which it may fail in any way. */
  get hasMetError(): boolean {
    return this.injected !== undefined && this.injected.fault !== 'lost-flush';
  }

  /** Whether that error struck a call that only looks, so that what the boot shows may be wrong. */
  get hasMisread(): boolean {
    return isReading(this.injected?.call ?? '');
  }

  /** The other faults that were on offer with its own, and would have changed nothing so far. */
  get twinsOfFault(): readonly IoFault[] {
    return this.#injector?.twins ?? [];
  }

  get schedule(): BootSchedule {
    return { ...this.noted.schedule, until: this.#until, fault: this.#fault };
  }

  /** Offers the chooser every call on this disk that one of the model's I/O faults could strike. */
  offerFaults(disk: Disk): void {
    const { model } = this.#terms;
    if (!model.hasAny(IO_FAULTS)) return;
    const pick = (options: readonly IoFault[], attempt: FallibleCall): IoFault | undefined => {
      const position = { operation: this.#position.operation, offset: this.#position[counterOf(attempt)] };
      // With no operation to come, a disk that is full until the next one is full for good.
      const distinct = this.#operationsLeft > 0 ? options : options.filter(({ lasts }) => lasts !== 'operation');
      const fault = this.#chooser.fault(
        distinct,
        position,
        () => `${attempt.call} ${disk.stack?.join() ?? unnumbered(attempt.path)}`,
      );
      if (!fault) return undefined;
      this.injected = { ...fault, at: disk.log.effects.length, call: attempt.call, path: attempt.path };
      this.#fault = { ...fault, ...position };
      return fault;
    };
    const injector = new IoFaults(model.menu, this.noted.choose, pick, () => disk.clock());
    this.#injector = injector;
    disk.injector = (call) => {
      const failure = injector.inject(call);
      this.#position[counterOf(call)]++;
      return failure;
    };
  }

  /** Those of these operations that the chooser lets this boot apply. */
  admitted(places: readonly number[], mayQuit = false, most = Infinity): readonly number[] {
    const ids = places.map((place) => idAt(this.#terms.workload, place));
    const length = Math.min(most, this.#chooser.length(ids, mayQuit));
    if (length < ids.length) this.#until = ids[length - 1] ?? -1;
    this.#operationsLeft = Math.min(this.#operationsLeft, length);
    return places.slice(0, length);
  }

  mark(disk: Disk, exchange: Exchange, error?: string, at: number = disk.log.effects.length): void {
    this.marks.push({ at: Math.max(at, this.marks.at(-1)?.at ?? 0), time: disk.clock(), error, ...exchange });
  }

  /** A caller that goes on after an error if there was cause for one: an I/O fault, another order, or `expectsErrors`. */
  client(disk: Disk, expectsErrors: boolean): Client {
    const { scenario, workload, concurrency } = this.#terms;
    let failures = 0;
    return {
      concurrency,
      goesOn: () => failures < MOST_FAILURES,
      began: (operation) => {
        invariant(this.#operationsLeft > 0, 'an operation that begins was admitted, and comes before any signal');
        this.#operationsLeft--;
        this.#position = { operation: idAt(workload, operation), writing: 0, others: 0 };
        this.#injector?.operationBegins();
        this.mark(disk, { type: 'began', operation });
      },
      acknowledged: (operation, repliedAt) => {
        const isRevocable = !isDurable(scenario, workload, operation);
        this.mark(disk, { type: 'acknowledged', operation, isRevocable }, undefined, repliedAt);
      },
      tolerates: (operation, { text }) => {
        if (!this.hasMetError && !this.hasLeftPlainOrder && !expectsErrors) return false;
        failures++;
        this.mark(disk, { type: 'failed', operation }, text);
        return true;
      },
    };
  }
}

function counterOf(attempt: FallibleCall): 'writing' | 'others' {
  return isWriting(attempt) ? 'writing' : 'others';
}
