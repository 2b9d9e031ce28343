import { buildColumn, cellAt, columnBytes, gather } from './columns.ts';
import type { Column, ColumnKind, FixedColumn, Range } from './columns.ts';
import { KeyIndex } from './key-index.ts';
import { propertiesText } from './rows.ts';
import type { Row, TableName } from './rows.ts';
import { UUID_BYTES, uuidAt, uuidToBytes } from './uuid.ts';

export interface ColumnSpec {
  readonly name: string;
  readonly kind: ColumnKind;
  /** The field of a row that the column holds. */
  readonly field: string;
}

const LEADING: readonly ColumnSpec[] = [
  { name: 'id', kind: 'uuid', field: 'id' },
  { name: 'surrogate', kind: 'int64', field: 'surrogate' },
  { name: 'updated_at', kind: 'timestamp', field: 'timestamp' },
];
const PROPERTIES: ColumnSpec = { name: 'properties', kind: 'text', field: 'properties' };

export const SCHEMAS: Readonly<Record<TableName, readonly ColumnSpec[]>> = {
  nodes: [...LEADING, { name: 'labels', kind: 'texts', field: 'labels' }, PROPERTIES],
  edges: [
    ...LEADING,
    { name: 'from_id', kind: 'uuid', field: 'from' },
    { name: 'to_id', kind: 'uuid', field: 'to' },
    { name: 'type', kind: 'text', field: 'type' },
    PROPERTIES,
  ],
};

/** A base table in memory: immutable, and sorted by id, so that a lookup needs no index. */
export class Table {
  readonly name: TableName;
  readonly columns: readonly Column[];
  readonly length: number;
  readonly #ids: Buffer;
  #endpoints: KeyIndex[] | undefined;

  constructor(name: TableName, columns: readonly Column[]) {
    this.name = name;
    this.columns = columns;
    this.#ids = (columns[0] as FixedColumn).bytes;
    this.length = this.#ids.length / UUID_BYTES;
  }

  static of(name: TableName, rows: readonly Row[]): Table {
    const cells = ({ field }: ColumnSpec): unknown[] =>
      field === 'properties' ? rows.map(propertiesText) : rows.map((row) => row[field as keyof Row]);
    return new Table(
      name,
      SCHEMAS[name].map((spec) => buildColumn(spec.kind, cells(spec))),
    );
  }

  get bytes(): number {
    return this.columns.reduce((sum, column) => sum + columnBytes(column), 0);
  }

  rowAt(index: number): Row {
    const row: Record<string, unknown> = { table: this.name };
    SCHEMAS[this.name].forEach(({ kind, field }, at) => (row[field] = cellAt(kind, this.columns[at]!, index)));
    return row as unknown as Row;
  }

  highestSurrogate(): number {
    let highest = 0;
    for (let row = 0; row < this.length; row++)
      highest = Math.max(highest, cellAt('int64', this.columns[1]!, row) as number);
    return highest;
  }

  has(id: string): boolean {
    return this.#search(id) >= 0;
  }

  get(id: string): Row | undefined {
    const index = this.#search(id);
    return index < 0 ? undefined : this.rowAt(index);
  }

  /** The ids of the edges that begin or end at a node. */
  edgesAt(node: string): string[] {
    this.#endpoints ??= this.columns
      .filter((_, at) => at > 0 && SCHEMAS[this.name][at]!.kind === 'uuid')
      .map((column) => new KeyIndex((column as FixedColumn).bytes, UUID_BYTES));
    const key = uuidToBytes(node);
    return this.#endpoints.flatMap((index) => index.find(key)).map((index) => uuidAt(this.#ids, index * UUID_BYTES));
  }

  /** This table with `changes`, sorted by id, folded in. It is this same table if none concerns it. */
  merge(changes: readonly (readonly [string, Row | null])[]): Table {
    const added: Row[] = [];
    const ranges: Range[] = [];
    let kept = 0;
    for (const [id, row] of changes) {
      const found = this.#search(id);
      const mine = row?.table === this.name;
      if (found < 0 && !mine) continue;
      const position = found < 0 ? ~found : found;
      if (position > kept) ranges.push({ source: 0, start: kept, end: position });
      kept = found < 0 ? position : position + 1;
      if (!mine) continue;
      const start = ranges.at(-1)?.source === 1 ? ranges.pop()!.start : added.length;
      ranges.push({ source: 1, start, end: added.push(row) });
    }
    if (kept === 0 && added.length === 0) return this;
    ranges.push({ source: 0, start: kept, end: this.length });
    const fresh = Table.of(this.name, added).columns;
    return new Table(
      this.name,
      this.columns.map((column, at) => gather([column, fresh[at]!], ranges)),
    );
  }

  /** The index of `id`, or else the bitwise complement of where it would stand. */
  #search(id: string): number {
    let low = 0;
    let high = this.length;
    if (high === 0) return ~0;
    const key = uuidToBytes(id);
    while (low < high) {
      const middle = (low + high) >>> 1;
      let order = 0;
      for (let at = 0; order === 0 && at < UUID_BYTES; at++) order = this.#ids[middle * UUID_BYTES + at]! - key[at]!;
      if (order === 0) return middle;
      if (order < 0) low = middle + 1;
      else high = middle;
    }
    return ~low;
  }
}
