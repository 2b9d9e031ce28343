import type { Table as ArrowTable } from 'apache-arrow';
import { checkChoice, checkOptions, checkType } from '../arguments.ts';
import { StoreError } from '../errors.ts';
import type { Graph } from './graph.ts';
import { toArrow } from './parquet.ts';
import { propertiesJson } from './rows.ts';
import type { EdgeRow, NodeRow, Row } from './rows.ts';
import { untagProperties } from './untag.ts';
import { canonicalUuid } from './uuid.ts';
import type { Properties } from './values.ts';

export interface Node {
  id: string;
  labels: string[];
  properties: Properties;
}

export interface Edge {
  id: string;
  from: string;
  to: string;
  type: string;
  properties: Properties;
}

export interface NeighbourOptions {
  /** Default `'both'`. */
  readonly direction?: 'out' | 'in' | 'both';
  /** Only edges of this type. */
  readonly type?: string;
}

export type Participants = ReadonlyMap<string, Uint8Array>;

export interface Contents {
  readonly graph: Graph;
  readonly participants: Participants;
}

function toNode(row: NodeRow): Node {
  return { id: row.id, labels: [...row.labels], properties: untagProperties(propertiesJson(row)) };
}

function toEdge(row: EdgeRow): Edge {
  return { id: row.id, from: row.from, to: row.to, type: row.type, properties: untagProperties(propertiesJson(row)) };
}

/** One state of the store. Everything that it returns is the caller's own copy, in order of id or name. */
export class View {
  readonly #contents: () => Contents;

  constructor(contents: () => Contents) {
    this.#contents = contents;
  }

  node(id: string): Node | undefined {
    const row = this.#row(id);
    return row?.table === 'nodes' ? toNode(row) : undefined;
  }

  edge(id: string): Edge | undefined {
    const row = this.#row(id);
    return row?.table === 'edges' ? toEdge(row) : undefined;
  }

  /** All nodes, or those with a label. */
  *nodes(label?: string): IterableIterator<Node> {
    checkType(label, 'label', ['string']);
    for (const row of this.#contents().graph.rows('nodes') as Iterable<NodeRow>) {
      if (label === undefined || row.labels.includes(label)) yield toNode(row);
    }
  }

  /** All edges, or those of a type. */
  *edges(type?: string): IterableIterator<Edge> {
    checkType(type, 'type', ['string']);
    for (const row of this.#contents().graph.rows('edges') as Iterable<EdgeRow>) {
      if (type === undefined || row.type === type) yield toEdge(row);
    }
  }

  /** Each edge at a node, once, with the node at its other end. */
  neighbours(id: string, options: NeighbourOptions = {}): { edge: Edge; node: Node }[] {
    const { direction = 'both', type } = checkOptions(options, { direction: ['string'], type: ['string'] });
    checkChoice(direction, 'direction', ['out', 'in', 'both']);
    const centre = this.#row(id)?.id;
    if (centre === undefined) return [];
    return this.#contents()
      .graph.edgesAt(centre)
      .filter((row) => type === undefined || row.type === type)
      .filter((row) => direction === 'both' || (direction === 'out' ? row.from : row.to) === centre)
      .map((row) => ({ edge: toEdge(row), node: this.node(row.from === centre ? row.to : row.from)! }));
  }

  /** A table with the columns of the Parquet base, and every run applied. */
  arrow(table: 'nodes' | 'edges'): ArrowTable {
    checkChoice(table, 'the table', ['nodes', 'edges']);
    return toArrow(this.#contents().graph.table(table));
  }

  participants(): string[] {
    return [...this.#contents().participants.keys()].sort();
  }

  participant(name: string): Uint8Array | undefined {
    const bytes = this.#contents().participants.get(name);
    return bytes && new Uint8Array(bytes);
  }

  #row(id: string): Row | undefined {
    const uuid = canonicalUuid(id);
    if (uuid === undefined) throw new StoreError('INVALID_ARGUMENT', 'id must be a UUID');
    return this.#contents().graph.get(uuid);
  }
}
