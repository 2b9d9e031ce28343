// Columns in Arrow's memory layout, so that opening and compacting move whole ranges and build no rows.
import { UUID_BYTES, uuidAt, writeUuid } from './uuid.ts';

export interface FixedColumn {
  readonly width: number;
  readonly bytes: Buffer;
}

/** Text is a list of bytes, and labels are a list of texts. */
export interface ListColumn {
  readonly offsets: Int32Array;
  readonly items: Column;
}

export type Column = FixedColumn | ListColumn;
export type ColumnKind = 'uuid' | 'int64' | 'timestamp' | 'text' | 'texts';

/** Rows `start` up to `end` of the first or the second of two columns. */
export interface Range {
  readonly source: 0 | 1;
  readonly start: number;
  readonly end: number;
}

function offsetsOf<T>(values: readonly T[], length: (value: T) => number): Int32Array {
  const offsets = new Int32Array(values.length + 1);
  values.forEach((value, row) => (offsets[row + 1] = offsets[row]! + length(value)));
  return offsets;
}

// Every column gets memory of its own: Arrow's writer fuses neighbouring views of one ArrayBuffer.
function fixedColumn<T>(
  values: readonly T[],
  width: number,
  write: (bytes: Buffer, value: T, at: number) => void,
): Column {
  const bytes = Buffer.alloc(values.length * width);
  values.forEach((value, row) => write(bytes, value, row * width));
  return { width, bytes };
}

export function buildColumn(kind: ColumnKind, values: readonly unknown[]): Column {
  switch (kind) {
    case 'uuid':
      return fixedColumn(values as string[], UUID_BYTES, writeUuid);
    case 'int64':
    case 'timestamp':
      return fixedColumn(values as number[], 8, (bytes, value, at) => bytes.writeBigInt64LE(BigInt(value), at));
    case 'text': {
      const offsets = offsetsOf(values as string[], (text) => Buffer.byteLength(text));
      const bytes = Buffer.alloc(offsets.at(-1)!);
      values.forEach((text, row) => bytes.write(text as string, offsets[row]!));
      return { offsets, items: { width: 1, bytes } };
    }
    case 'texts':
      return {
        offsets: offsetsOf(values as string[][], (list) => list.length),
        items: buildColumn('text', values.flat()),
      };
  }
}

export function cellAt(kind: ColumnKind, column: Column, row: number): unknown {
  if ('bytes' in column) {
    return kind === 'uuid' ? uuidAt(column.bytes, row * UUID_BYTES) : Number(column.bytes.readBigInt64LE(row * 8));
  }
  const start = column.offsets[row]!;
  const end = column.offsets[row + 1]!;
  if (kind === 'text') return (column.items as FixedColumn).bytes.toString('utf8', start, end);
  return Array.from({ length: end - start }, (_, item) => cellAt('text', column.items, start + item));
}

export function columnBytes(column: Column): number {
  return 'bytes' in column ? column.bytes.length : column.offsets.byteLength + columnBytes(column.items);
}

/** A new column of the given ranges, in order. */
export function gather(sources: readonly [Column, Column], ranges: readonly Range[]): Column {
  const length = ranges.reduce((sum, { start, end }) => sum + end - start, 0);
  let row = 0;
  if ('bytes' in sources[0]) {
    const { width } = sources[0];
    const bytes = Buffer.alloc(length * width);
    for (const { source, start, end } of ranges) {
      (sources[source] as FixedColumn).bytes.copy(bytes, row * width, start * width, end * width);
      row += end - start;
    }
    return { width, bytes };
  }
  const lists = sources as readonly [ListColumn, ListColumn];
  const offsets = new Int32Array(length + 1);
  const itemRanges = ranges.map(({ source, start, end }) => {
    const old = lists[source].offsets;
    const shift = offsets[row]! - old[start]!;
    for (let from = start + 1; from <= end; from++) offsets[++row] = old[from]! + shift;
    return { source, start: old[start]!, end: old[end]! };
  });
  return { offsets, items: gather([lists[0].items, lists[1].items], itemRanges) };
}
