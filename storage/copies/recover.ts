// Rebuilds one generation from what is intact of it: its base, and then its transactions up to the first that is not.
import { StoreError } from '../errors.ts';
import { sha256 } from '../generations/files.ts';
import { BASE_PATHS, baseDigest, PARTICIPANT_PREFIX } from '../generations/manifest.ts';
import { generationName } from '../generations/site.ts';
import { applyChange } from '../graph/apply.ts';
import { Graph } from '../graph/graph.ts';
import { decodeTable } from '../graph/parquet.ts';
import type { TableName } from '../graph/rows.ts';
import { Table } from '../graph/table.ts';
import type { Contents } from '../graph/view.ts';
import { Receipts } from '../journal/receipts.ts';
import type { ChangeRecord } from '../journal/records.ts';
import { scavengeRun } from '../journal/scavenge.ts';
import type { Scavenged } from '../journal/scavenge.ts';
import type { Inventory, Wreck } from './wreck.ts';

/** Something that the new store lacks. A bound or a count is `null` if the damage hides it. */
export type Loss = { readonly cause: string } & (
  | {
      readonly what: 'transactions';
      readonly from: number;
      readonly to: number | null;
      readonly ids: readonly string[];
    }
  | { readonly what: 'receipts'; readonly from: number; readonly to: number }
  | { readonly what: TableName; readonly rows: number | null }
  | { readonly what: 'participant' | 'checkpoint' | 'generation'; readonly name: string }
);

export interface Recovered extends Contents {
  readonly inventory: Inventory;
  readonly receipts: Receipts;
  /** Whether the graph is as it was at `receipts.count`. If not, it is only some rows of that. */
  readonly whole: boolean;
  /** Every transaction of the runs whose own record could be read. */
  readonly transactions: readonly Scavenged[];
  /** All but those of transactions. */
  readonly losses: readonly Loss[];
  /** The files that were taken with no digest to check. */
  readonly unverified: readonly string[];
}

type BaseFiles = Partial<Record<keyof typeof BASE_PATHS, Buffer | undefined>>;

class Recovery {
  readonly #wreck: Wreck;
  readonly #inventory: Inventory;
  readonly #takeUnverified: boolean;
  readonly #losses: Loss[] = [];
  readonly #unverified: string[] = [];

  constructor(wreck: Wreck, inventory: Inventory, takeUnverified: boolean) {
    this.#wreck = wreck;
    this.#inventory = inventory;
    this.#takeUnverified = takeUnverified;
  }

  run(): Recovered {
    const { transactions, base } = this.#readRuns();
    const files = this.#readBase(base);
    const nodes = this.#table('nodes', files.nodes);
    const edges = this.#table('edges', files.edges, !nodes);
    const tables = { nodes: nodes ?? Table.of('nodes', []), edges: edges ?? Table.of('edges', []) };
    const whole = nodes !== undefined && edges !== undefined;
    const { manifest, claimed } = this.#inventory;
    const unused = manifest ? 0 : 1 + Math.max(tables.nodes.highestSurrogate(), tables.edges.highestSurrogate());
    const graph = new Graph(tables, Math.max(claimed.nextSurrogate ?? 0, unused)).draft();
    let receipts = this.#receipts(files.receipts, whole);
    const dropped = replay(transactions, graph, receipts, whole);
    if (dropped > 0)
      this.#losses.push({
        what: 'edges',
        rows: dropped,
        cause: 'they were created since the base, between nodes that are lost',
      });
    if (!whole && receipts.count > 0) {
      const cause = 'some of their rows are lost, so a retry must apply them again';
      this.#losses.push({ what: 'receipts', from: 1, to: receipts.count, cause });
      receipts = Receipts.blank(receipts.count);
    }
    const participants = this.#readParticipants();
    return {
      inventory: this.#inventory,
      graph,
      participants,
      receipts,
      whole,
      transactions,
      losses: this.#losses,
      unverified: this.#unverified,
    };
  }

  /** The transactions, and the digest of the base that they were written for. */
  #readRuns(): { transactions: Scavenged[]; base: string | undefined } {
    const { generation, manifest, runs } = this.#inventory;
    let base = manifest && baseDigest(manifest);
    const transactions = runs.flatMap((path, at) => {
      const entry = manifest?.runs[at];
      const intact = entry && this.#wreck.readEntry(generation, entry);
      const bytes = intact ?? this.#wreck.read(generation, path);
      if (!bytes) return [];
      const { header, flawless, transactions: found } = scavengeRun(bytes);
      if (!entry && !flawless) this.#wreck.note(generation, path, 'is damaged');
      base ??= header?.base;
      // A run with nothing wrong in it that yet fails its digest is some other run.
      const foreign = (entry && !intact && flawless) || (header && header.base !== base);
      return foreign ? [] : found;
    });
    return { transactions, base };
  }

  #readBase(digest: string | undefined): BaseFiles {
    const { generation, manifest } = this.#inventory;
    const keys = ['nodes', 'edges', 'receipts'] as const;
    const byKey = (read: (key: (typeof keys)[number]) => Buffer | undefined): BaseFiles =>
      Object.fromEntries(keys.map((key) => [key, read(key)]));
    if (manifest) return byKey((key) => this.#wreck.readEntry(generation, manifest.base[key]));
    const files = byKey((key) => this.#wreck.read(generation, BASE_PATHS[key]));
    // Each run names the three files together.
    if (sha256(keys.map((key) => sha256(files[key] ?? '')).join('')) === digest) return files;
    return byKey((key) => this.#ifRecorded(BASE_PATHS[key], files[key]));
  }

  #ifRecorded(path: string, bytes: Buffer | undefined): Buffer | undefined {
    const { generation } = this.#inventory;
    if (bytes && this.#wreck.isRecorded(bytes)) return bytes;
    if (bytes && this.#takeUnverified) {
      this.#unverified.push(this.#name(path));
      return bytes;
    }
    this.#wreck.note(
      generation,
      path,
      bytes ? 'matches no digest that is left; --unverified takes it as it is' : 'is missing',
    );
    return undefined;
  }

  #table(name: TableName, bytes: Buffer | undefined, lacksNodes = false): Table | undefined {
    const rows = this.#inventory.manifest?.base[name].rows;
    if (rows === 0) return Table.of(name, []);
    const table = bytes && this.#parsed(BASE_PATHS[name], () => decodeTable(name, bytes, rows));
    if (table && !(lacksNodes && table.length > 0)) return table;
    const cause = table ? 'their nodes are lost' : `${this.#name(BASE_PATHS[name])} is not intact`;
    this.#losses.push({ what: name, rows: table?.length ?? rows ?? null, cause });
    return undefined;
  }

  #receipts(bytes: Buffer | undefined, report: boolean): Receipts {
    const { generation, manifest } = this.#inventory;
    const receipts = bytes && this.#parsed(BASE_PATHS.receipts, () => new Receipts(bytes));
    if (receipts) return receipts;
    const count =
      manifest?.base.receipts.rows ?? Receipts.countIn(this.#wreck.read(generation, BASE_PATHS.receipts)?.length ?? 0);
    const cause = `${this.#name(BASE_PATHS.receipts)} is not intact: the changes are kept, but a retry would apply them again`;
    if (report && count > 0) this.#losses.push({ what: 'receipts', from: 1, to: count, cause });
    return Receipts.blank(count);
  }

  #readParticipants(): Map<string, Uint8Array> {
    const { generation, manifest, participants } = this.#inventory;
    const kept = new Map<string, Uint8Array>();
    for (const [at, path] of participants.entries()) {
      const entry = manifest?.participants[at];
      const bytes = entry
        ? this.#wreck.readEntry(generation, entry)
        : this.#ifRecorded(path, this.#wreck.read(generation, path));
      const name = path.slice(PARTICIPANT_PREFIX.length);
      if (bytes) kept.set(name, bytes);
      else this.#losses.push({ what: 'participant', name, cause: `${this.#name(path)} is not intact` });
    }
    return kept;
  }

  #parsed<T>(path: string, parse: () => T): T | undefined {
    try {
      return parse();
    } catch (error) {
      if (!(error instanceof StoreError)) throw error;
      this.#wreck.note(this.#inventory.generation, path, 'is not a valid table');
      return undefined;
    }
  }

  #name(path: string): string {
    return `${generationName(this.#inventory.generation)}/${path}`;
  }
}

function tryApply(draft: Graph, { change, timestamp, surrogate }: ChangeRecord): boolean {
  const unused = Math.max(draft.nextSurrogate, surrogate + 1);
  // A new row keeps its surrogate, even where the rows before it are lost.
  draft.nextSurrogate = surrogate;
  try {
    applyChange(draft, change, timestamp, () => {});
    return true;
  } catch (error) {
    if (error instanceof StoreError) return false;
    throw error;
  } finally {
    draft.nextSurrogate = unused;
  }
}

/**
 * Applies whole transactions, in sequence, up to the first that is not. A later one might fit, but would make a state
 * that never was. On a base that is not whole, changes to lost rows are passed over. Gives how many edges that cost.
 */
function replay(transactions: readonly Scavenged[], graph: Graph, receipts: Receipts, whole: boolean): number {
  const bySequence = new Map(transactions.map((found) => [found.receipt.sequence, found]));
  const dropped = new Set<string>();
  for (let next = bySequence.get(receipts.count + 1); next?.changes; next = bySequence.get(receipts.count + 1)) {
    const draft = graph.draft();
    const unfit = next.changes.filter((record) => !tryApply(draft, record));
    if ((whole && unfit.length > 0) || receipts.find(next.receipt.id)) break;
    for (const { change } of unfit) {
      if (change.op === 'createEdge') dropped.add(change.id);
      else if (change.op === 'deleteEdge') dropped.delete(change.id);
    }
    graph.absorb(draft);
    receipts.add(next);
  }
  return dropped.size;
}

export function recover(wreck: Wreck, inventory: Inventory, takeUnverified: boolean): Recovered {
  return new Recovery(wreck, inventory, takeUnverified).run();
}
