import { eachMutation } from './errors.ts';
import type { Generation } from './generations/load.ts';
import { baseDigest, chargeOf } from './generations/manifest.ts';
import { planDelta, planParquet } from './generations/plans.ts';
import type { Successor } from './generations/plans.ts';
import { applyChange } from './graph/apply.ts';
import type { Affected } from './graph/apply.ts';
import type { Graph } from './graph/graph.ts';
import type { Change } from './graph/mutations.ts';
import type { Contents, Participants } from './graph/view.ts';
import type { Entry, Receipt } from './journal/receipts.ts';
import type { ChangeRecord } from './journal/records.ts';
import { RunBuilder } from './journal/run-builder.ts';
import { enforce } from './limits.ts';
import type { Limits } from './limits.ts';

/** A transaction that has been checked and copied. */
export interface Request {
  readonly id: string;
  readonly changes: readonly Change[];
  readonly content: string;
  readonly bulk: boolean;
}

/** What `changes` make of `before`, which stays as it is. */
export function applyChanges(
  before: Contents,
  changes: readonly Change[],
  timestamp: number,
  affected: (mutation: number, ...heard: Parameters<Affected>) => void = () => {},
): Contents {
  const graph = before.graph.draft();
  let participants: Map<string, Uint8Array> | undefined;
  eachMutation(changes, (change, mutation) => {
    if (!('name' in change)) return applyChange(graph, change, timestamp, (made, row) => affected(mutation, made, row));
    participants ??= new Map(before.participants);
    if (change.op === 'setParticipant') participants.set(change.name, change.bytes);
    else participants.delete(change.name);
  });
  return { graph, participants: participants ?? before.participants };
}

/** The transactions that share one publication. The first decides its path. */
export class Group {
  readonly entries = new Map<string, Entry>();
  path: Receipt['path'] = 'delta';
  rows = 0;
  readonly #previous: Generation;
  readonly #generation: number;
  readonly #timestamp: number;
  readonly #limits: Limits;
  readonly #run: RunBuilder;
  #graph: Graph;
  #participants: Participants;

  constructor(previous: Generation, generation: number, timestamp: number, limits: Limits) {
    const { manifest } = previous;
    const base = baseDigest(manifest);
    const predecessor = manifest.runs.at(-1)?.sha256 ?? base;
    this.#run = new RunBuilder(
      { ordinal: manifest.runs.length + 1, base, predecessor, charged: chargeOf(manifest) },
      limits,
    );
    this.#previous = previous;
    this.#generation = generation;
    this.#timestamp = timestamp;
    this.#limits = limits;
    this.#graph = previous.graph;
    this.#participants = previous.participants;
  }

  /** Applies and classifies a transaction. False if it must wait for the next publication. */
  tryAdd({ id, changes, content, bulk }: Request): boolean {
    const first = this.entries.size === 0;
    if (bulk && !first && this.path === 'delta') return false;
    const sequence = this.#previous.manifest.sequence + this.entries.size + 1;
    const timestamp = this.#timestamp;
    const eligible = !bulk && this.path === 'delta';
    const records: ChangeRecord[] = [];
    let rows = 0;
    const before = { graph: this.#graph, participants: this.#participants };
    const after = applyChanges(before, changes, timestamp, (mutation, change, { table, surrogate }) => {
      enforce(this.#limits, 'maxAffectedRows', ++rows, 'rows changed by the transaction');
      if (eligible && rows < this.#limits.maxRunRecords)
        records.push({ sequence, mutation, timestamp, table, surrogate, change });
    });

    const receipt = {
      id,
      sequence,
      generation: this.#generation,
      timestamp,
      mutations: changes.length,
      path: this.path,
    };
    if (!eligible || !this.#run.tryAdd({ receipt, content, rows }, records)) {
      if (!first && this.path === 'delta') return false;
      this.path = receipt.path = 'parquet';
    }
    if (first) this.#graph = after.graph;
    else this.#graph.absorb(after.graph);
    this.#participants = after.participants;
    this.entries.set(id, { receipt, content });
    this.rows += rows;
    return true;
  }

  plan(): Successor {
    const changed = { graph: this.#graph, participants: this.#participants, entries: [...this.entries.values()] };
    return this.path === 'delta'
      ? planDelta(this.#previous, this.#generation, changed, this.#run)
      : planParquet(this.#previous, this.#generation, changed, this.#limits);
  }
}
