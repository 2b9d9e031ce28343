/**
 * The first boot of a scenario with several processes. Any of them may find another in its way, so a refused `open`, an
 * operation that throws and a process that gives up are no failures: what they leave is judged like any other state. A
 * process that never gets on is one.
 */
import { present } from '../../base/invariant.ts';
import type { Disk } from '../../faults/disk/disk.ts';
import { nameOf, type Effect } from '../../faults/disk/effects.ts';
import { isAimed, sights } from '../../faults/fault-classes.ts';
import type { LifeStep, Turn } from '../../faults/group.ts';
import type { Group, StepResult, Traits } from '../../faults/machine.ts';
import type { StepFailure } from '../../model/observation.ts';
import type { Chooser } from './chooser.ts';
import { callOf } from './cuts.ts';
import type { FaultModel } from './fault-model.ts';
import { stepFailureOf, type Client } from './running-boot.ts';
import type { TraceRecorder } from './trace-recorder.ts';
import type { Interleaving, TracedTurn } from './trace.ts';
import { idAt, type Workload } from './workload.ts';

export interface GroupTerms {
  readonly processes: number;
  readonly workload: Workload;
  /** The operations to apply. */
  readonly places: readonly number[];
  readonly model: FaultModel;
  readonly traits: Traits;
  readonly disk: Disk;
  readonly recorder: TraceRecorder;
  readonly chooser: Chooser;
}

/** Calls a group of processes, and writes down their turns. */
export class GroupCaller implements Group {
  readonly processes: number;
  readonly concurrency: number;
  readonly operations: Group['operations'];
  readonly #turns: TracedTurn[] = [];
  /** Set if a process failed in a way that no other process excuses. */
  stuck: StepFailure | undefined;
  readonly #terms: GroupTerms;
  readonly #client: Client;
  readonly #placeOf: ReadonlyMap<number, number>;
  readonly #isAimedAt: (call: string, path: string) => boolean;
  #killsLeft: number;
  #error: string | undefined;

  constructor(terms: GroupTerms) {
    const { workload, places, model } = terms;
    this.#terms = terms;
    this.#client = terms.recorder.client(terms.disk, true);
    this.processes = terms.processes;
    this.concurrency = this.#client.concurrency;
    this.operations = places.map((place) => ({ index: idAt(workload, place), operation: workload.operations[place] }));
    this.#placeOf = new Map(places.map((place) => [idAt(workload, place), place]));
    this.#isAimedAt = sights(model.faults.filter(isAimed), 'kill');
    this.#killsLeft = model.hasAny(['kill']) ? model.depth : 0;
  }

  get interleaving(): Interleaving {
    return { turns: this.#turns };
  }

  choose(options: number): number {
    return this.#terms.recorder.noted.choose(options, 'switch');
  }

  plainChoicesAhead(): number {
    return this.#terms.chooser.mildestAhead?.('switch') ?? 0;
  }

  mayKill(effects?: readonly Effect[]): boolean {
    if (this.#killsLeft === 0) return false;
    if (!effects || this.#terms.model.hasAnyUnaimed(['kill'])) return true;
    return effects.filter((effect) => this.#isAimedAt(callOf(effect), nameOf(effect))).length > 0;
  }

  begins(index: number): boolean {
    if (!this.#client.goesOn()) return false;
    this.#client.began(this.#place(index));
    return true;
  }

  /** The operation of a process that died stays in flight: another process may yet complete what it left. */
  ended(index: number, result: StepResult): void {
    if (result.status === 'returned') return this.#client.acknowledged(this.#place(index));
    const failure = stepFailureOf('apply', result, this.#terms.traits);
    if (result.status === 'threw') this.#client.tolerates(this.#place(index), failure);
    else this.#error ??= failure.text;
  }

  failed(step: LifeStep, result: StepResult, wasAlone: boolean): void {
    if (result.status === 'returned') return;
    const failure = stepFailureOf(step, result, this.#terms.traits);
    if (!failure.hung) this.#error ??= failure.text;
    const isWrong = failure.hung || (step === 'open' && wasAlone && !this.#terms.recorder.signal);
    if (isWrong && !this.#terms.recorder.hasMetError) this.stuck ??= failure;
  }

  took(turn: Turn): void {
    const { disk, recorder, chooser } = this.#terms;
    if (turn.kills) this.#killsLeft--;
    const end = { effects: disk.log.effects.length, marks: recorder.marks.length, error: this.#error };
    this.#turns.push(Object.assign(end, turn));
    this.#error = undefined;
    chooser.turnEnded?.();
  }

  #place(index: number): number {
    return present(this.#placeOf.get(index), 'a process applies only what it was given');
  }
}
