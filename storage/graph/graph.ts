import { tailToMerge } from '../tiers.ts';
import type { EdgeRow, Row, TableName } from './rows.ts';
import { Table } from './table.ts';

export type Base = Readonly<Record<TableName, Table>>;

/** A lookup may ask each layer. */
const MAX_LAYERS = 32;
const MERGE_ROWS = 2 ** 15;

/** Rows that hide those below them. `null` is a deleted row. */
class Layer {
  readonly rows = new Map<string, Row | null>();
  /** Edge ids by endpoint, built on first use. It may also name edges that have since gone. */
  #edges: Map<string, string[]> | undefined;

  set(id: string, row: Row | null): void {
    this.rows.set(id, row);
    if (row === null) this.#edges?.delete(id);
    else if (this.#edges) this.#index(this.#edges, row);
  }

  edgesAt(node: string): readonly string[] {
    if (!this.#edges) {
      this.#edges = new Map();
      for (const row of this.rows.values()) if (row) this.#index(this.#edges, row);
    }
    return this.#edges.get(node) ?? [];
  }

  #index(edges: Map<string, string[]>, row: Row): void {
    if (row.table !== 'edges') return;
    for (const node of [row.from, row.to]) {
      const known = edges.get(node);
      if (known) known.push(row.id);
      else edges.set(node, [row.id]);
    }
  }
}

/**
 * A base under layers of changes. Only a draft is ever changed, and only in its own top layer,
 * so a snapshot is just a graph and a failed transaction is just a dropped draft.
 */
export class Graph {
  readonly base: Base;
  nextSurrogate: number;
  /** Newest first. */
  readonly #layers: readonly Layer[];

  constructor(base: Base, nextSurrogate: number, layers: readonly Layer[] = []) {
    this.base = base;
    this.nextSurrogate = nextSurrogate;
    this.#layers = layers;
  }

  static empty(): Graph {
    return new Graph({ nodes: Table.of('nodes', []), edges: Table.of('edges', []) }, 1);
  }

  draft(): Graph {
    return new Graph(this.base, this.nextSurrogate, [new Layer(), ...this.#layers]);
  }

  /** The same graph, with its newest layers merged if it has many. This one must no longer be changed. */
  settled(): Graph {
    if (this.#layers.length <= MAX_LAYERS) return this;
    const layers = this.#layers.toReversed();
    const sizes = layers.map(({ rows }) => rows.size);
    const merged = new Layer();
    for (const layer of layers.splice(tailToMerge(sizes, MERGE_ROWS))) {
      for (const [id, row] of layer.rows) merged.set(id, row);
    }
    return new Graph(this.base, this.nextSurrogate, [merged, ...layers.reverse()]);
  }

  /** Takes over the changes of a draft of this draft. */
  absorb(draft: Graph): void {
    for (const [id, row] of draft.#layers[0]!.rows) this.set(id, row);
    this.nextSurrogate = draft.nextSurrogate;
  }

  get(id: string): Row | undefined {
    const changed = this.#changed(id);
    if (changed !== undefined) return changed ?? undefined;
    return this.base.nodes.get(id) ?? this.base.edges.get(id);
  }

  /** Where `get` would find a row, without the cost of building it. */
  tableOf(id: string): TableName | undefined {
    const changed = this.#changed(id);
    if (changed !== undefined) return changed?.table;
    return this.base.nodes.has(id) ? 'nodes' : this.base.edges.has(id) ? 'edges' : undefined;
  }

  set(id: string, row: Row | null): void {
    this.#layers[0]!.set(id, row);
  }

  /** The draft's own copy of a row, which may be changed in place. */
  own<T extends Row>(row: T): T {
    if (this.#layers[0]!.rows.get(row.id) === row) return row;
    const copy = { ...row };
    this.set(row.id, copy);
    return copy;
  }

  /** The edges that begin or end at a node, by id. */
  edgesAt(node: string): EdgeRow[] {
    const ids = new Set([...this.base.edges.edgesAt(node), ...this.#layers.flatMap((layer) => layer.edgesAt(node))]);
    return [...ids]
      .sort()
      .map((id) => this.get(id))
      .filter((row): row is EdgeRow => row?.table === 'edges' && (row.from === node || row.to === node));
  }

  /** Every row of a table, by id. */
  *rows(name: TableName): Generator<Row> {
    const table = this.base[name];
    const changes = this.#changes();
    let next = 0;
    for (let index = 0; index <= table.length; index++) {
      const stored = index < table.length ? table.rowAt(index) : undefined;
      let hidden = false;
      for (; next < changes.length && (!stored || changes[next]![0] <= stored.id); next++) {
        const [id, row] = changes[next]!;
        hidden = id === stored?.id;
        if (row?.table === name) yield row;
      }
      if (stored && !hidden) yield stored;
    }
  }

  table(name: TableName): Table {
    return this.base[name].merge(this.#changes());
  }

  /** The same graph with no layers. */
  folded(): Graph {
    const changes = this.#changes();
    const base = { nodes: this.base.nodes.merge(changes), edges: this.base.edges.merge(changes) };
    return new Graph(base, this.nextSurrogate);
  }

  #changed(id: string): Row | null | undefined {
    for (const layer of this.#layers) {
      const row = layer.rows.get(id);
      if (row !== undefined) return row;
    }
    return undefined;
  }

  #changes(): [string, Row | null][] {
    // The sort is stable, so the newest layer's version of a row comes first.
    const all = this.#layers.flatMap((layer) => [...layer.rows]);
    all.sort(([a], [b]) => (a < b ? -1 : a > b ? 1 : 0));
    return all.filter(([id], at) => id !== all[at - 1]?.[0]);
  }
}
