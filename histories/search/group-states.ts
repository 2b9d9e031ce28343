/**
 * Numbers the states of a group of processes, so that orders which differ only in turns that commute get the same
 * number. A process is deterministic, so its state follows from its last one and from who last wrote what it has read.
 * The group's state is the state of each process, and the disk follows from that.
 */
import { CLOCK, keysChanged, LOG, REPLIES } from '../../faults/footprints.ts';
import type { Effect } from '../../faults/disk/effects.ts';
import { IO_FAULTS, type FaultClass } from '../../faults/fault-classes.ts';
import type { Turn } from '../../faults/group.ts';
import type { FaultModel } from '../execute/fault-model.ts';

export interface Footprint {
  readonly process: number;
  readonly reads: readonly string[];
  readonly writes: readonly string[];
}

/** Stands for whatever may strike between two effects. It reads the log, as if it were one more process. */
const FAULT = 30;

/** A kill leaves every effect, in whatever order they came. What these do may depend on that order. */
const ORDER_MATTERS: readonly FaultClass[] = ['power', 'corrupt', ...IO_FAULTS];

/** Which processes have ever read and written each key, in any order that has run. */
export class Conflicts {
  /** Grows whenever more is known. */
  version = 0;
  readonly #readers = new Map<string, number>();
  readonly #writers = new Map<string, number>();
  readonly #ordersEffects: boolean;

  constructor(model: FaultModel) {
    this.#ordersEffects = model.hasAny(ORDER_MATTERS) || model.faults.some(({ nth }) => nth !== undefined);
    if (this.#ordersEffects || model.hasAny(['kill'])) this.#readers.set(LOG, 1 << FAULT);
  }

  /** The footprint of a turn, which is noted. */
  of(turn: Turn, effects: readonly Effect[]): Footprint {
    const reads = [...turn.reads];
    const writes = [...turn.writes];
    for (const effect of effects) {
      const { ordered, merged } = keysChanged(effect);
      reads.push(...ordered);
      writes.push(...ordered, ...merged);
    }
    // A full disk may free up when an operation begins.
    if (this.#ordersEffects && (effects.length > 0 || reads.includes(REPLIES))) reads.push(LOG);
    for (const key of reads) this.#note(this.#readers, key, turn.process);
    for (const key of writes) this.#note(this.#writers, key, turn.process);
    return { process: turn.process, reads, writes };
  }

  /** Whether it matters if another process comes first. A sleeper's turn always does: it may come too late for others. */
  involve({ process, reads, writes }: Footprint): boolean {
    const others = ~(1 << process);
    return (
      reads.some((key) => (this.#writers.get(key) ?? 0) & others) ||
      writes.some((key) => key === CLOCK || (this.#readers.get(key) ?? 0) & others)
    );
  }

  #note(users: Map<string, number>, key: string, process: number): void {
    const known = users.get(key) ?? 0;
    if (known & (1 << process)) return;
    users.set(key, known | (1 << process));
    this.version++;
  }
}

/** Follows one run from turn to turn. `numbers` is shared by all the runs that are compared. */
export class GroupState {
  readonly #numbers: Map<string, number>;
  readonly #ofProcess: number[] = [];
  /** By key: the state of each process when it last wrote it. */
  readonly #versions = new Map<string, number[]>();

  constructor(numbers: Map<string, number>) {
    this.#numbers = numbers;
  }

  get key(): string {
    return this.#ofProcess.join();
  }

  /** `choices` tells what the chooser decided within the turn. */
  advance({ process, reads, writes }: Footprint, choices: string): void {
    let description = `${process} ${this.#ofProcess[process]} ${choices}`;
    for (const [at, key] of reads.entries()) {
      const version = this.#versions.get(key);
      if (version) description += ` ${at}:${version.join()}`;
    }
    const known = this.#numbers.get(description);
    const number = known ?? this.#numbers.size;
    if (known === undefined) this.#numbers.set(description, number);
    this.#ofProcess[process] = number;
    for (const key of writes) {
      const version = this.#versions.get(key) ?? [];
      version[process] = number;
      this.#versions.set(key, version);
    }
  }
}
