import { eachMutation, StoreError } from './errors.ts';
import { folded, unfolded } from './generations/folding.ts';
import type { Journal } from './generations/folding.ts';
import type { Generation } from './generations/load.ts';
import { baseDigest, chargeOf } from './generations/manifest.ts';
import { planDelta, planParquet } from './generations/plans.ts';
import type { Successor } from './generations/plans.ts';
import { applyChange } from './graph/apply.ts';
import type { Affected } from './graph/apply.ts';
import type { Graph } from './graph/graph.ts';
import type { Change, ParticipantChange } from './graph/mutations.ts';
import type { Contents, Participants } from './graph/view.ts';
import type { Entry, Receipt } from './journal/receipts.ts';
import type { ChangeRecord, TransactionRecord } from './journal/records.ts';
import { RunBuilder } from './journal/run-builder.ts';
import { enforce } from './limits.ts';
import type { Limits } from './limits.ts';

/** A transaction that has been checked and copied. */
export interface Request {
  readonly id: string;
  /** Its changes. Only a bulk transaction has more than one batch, so that they need never be objects all at once. */
  readonly batches: Iterable<readonly Change[]>;
  readonly content: string;
  readonly bulk: boolean;
  readonly ifSequence: number | undefined;
}

interface Applied {
  /** A draft of the graph before, unless there were several batches. */
  readonly graph: Graph;
  /** These cannot fail, so they wait until the transaction is accepted. */
  readonly ofParticipants: readonly ParticipantChange[];
  readonly mutations: number;
}

type Heard = (mutation: number, ...affected: Parameters<Affected>) => void;

function applyBatches(
  before: Graph,
  batches: Request['batches'],
  timestamp: number,
  limits: Limits,
  heard: Heard,
): Applied {
  const ofParticipants: ParticipantChange[] = [];
  let graph = before.draft();
  let mutations = 0;
  let rowsOfBatch = 0;
  const apply = (change: Change, mutation: number): void => {
    if ('name' in change) ofParticipants.push(change);
    else
      applyChange(graph, change, timestamp, (made, row) => {
        enforce(limits, 'maxAffectedRows', ++rowsOfBatch, 'rows changed by the transaction');
        heard(mutation, made, row);
      });
  };
  for (const changes of batches) {
    if (mutations > 0) {
      rowsOfBatch = 0;
      graph = graph.folded().draft();
      for (const { name, bytes } of Object.values(graph.base)) {
        enforce(limits, 'maxTableBytes', bytes, `bytes in the ${name} table`);
      }
    }
    eachMutation(changes, apply, mutations);
    mutations += changes.length;
  }
  return { graph, ofParticipants, mutations };
}

function changeParticipants(
  participants: Map<string, Uint8Array>,
  changes: readonly ParticipantChange[],
): Participants {
  for (const change of changes) {
    if (change.op === 'setParticipant') participants.set(change.name, change.bytes);
    else participants.delete(change.name);
  }
  return participants;
}

/** What `changes` make of `before`, which stays as it is. */
export function preview(before: Contents, changes: readonly Change[], timestamp: number, limits: Limits): Contents {
  const { graph, ofParticipants } = applyBatches(before.graph, [changes], timestamp, limits, () => {});
  return { graph, participants: changeParticipants(new Map(before.participants), ofParticipants) };
}

/** The next publication. */
export interface Slot {
  readonly generation: number;
  readonly timestamp: number;
  /** What the publication should do about the runs so far, if they are many. */
  readonly upkeep: 'fold' | 'rewrite' | undefined;
}

/** The transactions that share one publication. The first decides its path. */
export class Group {
  readonly entries = new Map<string, Entry>();
  path: Receipt['path'] = 'delta';
  rows = 0;
  readonly slot: Slot;
  readonly #previous: Generation;
  readonly #limits: Limits;
  #delta: { readonly journal: Journal; readonly run: RunBuilder } | undefined;
  #graph: Graph;
  /** The group's own copy, once a transaction has changed one. */
  #participants: Map<string, Uint8Array> | undefined;

  constructor(previous: Generation, slot: Slot, limits: Limits) {
    this.slot = slot;
    this.#previous = previous;
    this.#limits = limits;
    this.#graph = previous.graph;
  }

  /** Applies and classifies a transaction. False if it must wait for the next publication. */
  tryAdd({ id, batches, content, bulk, ifSequence }: Request): boolean {
    const first = this.entries.size === 0;
    if (bulk && !first && this.path === 'delta') return false;
    const latest = this.#previous.manifest.sequence + this.entries.size;
    if (ifSequence !== undefined && ifSequence !== latest) {
      throw new StoreError('SEQUENCE_CONFLICT', `the store is at sequence ${latest}, not ${ifSequence}; read it again`);
    }
    const sequence = latest + 1;
    const { generation, timestamp, upkeep } = this.slot;
    const eligible = !bulk && this.path === 'delta' && upkeep !== 'rewrite';
    const records: ChangeRecord[] = [];
    let rows = 0;
    const applied = applyBatches(
      this.#graph,
      batches,
      timestamp,
      this.#limits,
      (mutation, change, { table, surrogate }) => {
        rows++;
        if (eligible && rows < this.#limits.maxRunRecords)
          records.push({ sequence, mutation, timestamp, table, surrogate, change });
      },
    );

    const receipt = { id, sequence, generation, timestamp, mutations: applied.mutations, path: this.path };
    if (!eligible || !this.#tryAddToRun({ receipt, content, rows }, records)) {
      if (!first && this.path === 'delta') return false;
      this.path = receipt.path = 'parquet';
    }
    if (first || applied.graph.base !== this.#graph.base) this.#graph = applied.graph;
    else this.#graph.absorb(applied.graph);
    if (applied.ofParticipants.length > 0) {
      changeParticipants((this.#participants ??= new Map(this.#previous.participants)), applied.ofParticipants);
    }
    this.entries.set(id, { receipt, content });
    this.rows += rows;
    return true;
  }

  plan(): Successor {
    const previous = this.#previous;
    const participants = this.#participants ?? previous.participants;
    const changed = { graph: this.#graph, participants, entries: [...this.entries.values()] };
    return this.path === 'delta' && this.#delta
      ? planDelta(previous, this.slot.generation, changed, this.#delta.journal, this.#delta.run)
      : planParquet(previous, this.slot.generation, changed, this.#limits);
  }

  #tryAddToRun(transaction: TransactionRecord, records: readonly ChangeRecord[]): boolean {
    if (!this.#delta) {
      const journal = this.slot.upkeep === 'fold' ? folded(this.#previous, this.#limits) : unfolded(this.#previous);
      const runs = journal.entries;
      const base = baseDigest(this.#previous.manifest);
      const predecessor = runs.at(-1)?.sha256 ?? base;
      const position = { ordinal: runs.length + 1, base, predecessor, charged: chargeOf({ runs }) };
      this.#delta = { journal, run: new RunBuilder(position, this.#limits) };
    }
    return this.#delta.run.tryAdd(transaction, records);
  }
}
