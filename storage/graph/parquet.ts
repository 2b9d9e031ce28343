import { createRequire } from 'node:module';
import type * as Arrow from 'apache-arrow';
import type * as Parquet from 'parquet-wasm/node';
import { StoreError } from '../errors.ts';
import type { Column, ColumnKind, ListColumn } from './columns.ts';
import type { TableName } from './rows.ts';
import { SCHEMAS, Table } from './table.ts';

const require = createRequire(import.meta.url);

const ALWAYS_READABLE_BYTES = 512 * 2 ** 20;

// Both libraries are slow to load, and a store whose base is empty needs neither.
let loadedArrow: typeof Arrow | undefined;
let loadedParquet: typeof Parquet | undefined;
const arrow = (): typeof Arrow => (loadedArrow ??= require('apache-arrow') as typeof Arrow);

function withParquet<T>(work: (parquet: typeof Parquet) => T): T {
  try {
    return work((loadedParquet ??= require('parquet-wasm/node') as typeof Parquet));
  } catch (error) {
    // A trap leaks the WebAssembly instance's stack, so the next call gets a new instance.
    if ((error as Error).name === 'RuntimeError') {
      loadedParquet = undefined;
      delete require.cache[require.resolve('parquet-wasm/node')];
    }
    throw error;
  }
}

function typeOf(kind: ColumnKind): Arrow.DataType {
  const { Field, FixedSizeBinary, Int64, List, TimestampMillisecond, Utf8 } = arrow();
  if (kind === 'uuid') return new FixedSizeBinary(16);
  if (kind === 'int64') return new Int64();
  if (kind === 'timestamp') return new TimestampMillisecond('UTC');
  return kind === 'text' ? new Utf8() : new List(new Field('item', new Utf8(), false));
}

function toData(kind: ColumnKind, column: Column): Arrow.Data {
  const makeData = arrow().makeData as (properties: object) => Arrow.Data;
  const type = typeOf(kind);
  if ('bytes' in column) return makeData({ type, length: column.bytes.length / column.width, data: column.bytes });
  const list = { type, length: column.offsets.length - 1, valueOffsets: column.offsets };
  const { items } = column;
  return makeData('bytes' in items ? { ...list, data: items.bytes } : { ...list, child: toData('text', items) });
}

function fromData(kind: ColumnKind, data: Arrow.Data): Column {
  if (!arrow().util.compareTypes(data.type, typeOf(kind)) || data.nullCount > 0) throw new Error('unexpected column');
  const bytes = (length: number): Buffer => {
    const values = data.values as Uint8Array;
    return Buffer.from(values.buffer, values.byteOffset, length);
  };
  if (kind !== 'text' && kind !== 'texts') {
    const width = kind === 'uuid' ? 16 : 8;
    return { width, bytes: bytes(data.length * width) };
  }
  const offsets = (data.valueOffsets as ListColumn['offsets']).subarray(0, data.length + 1);
  const items = kind === 'text' ? { width: 1, bytes: bytes(offsets.at(-1) ?? 0) } : fromData('text', data.children[0]!);
  return { offsets, items };
}

/** Shares the table's memory. */
function asArrow(table: Table): Arrow.Table {
  const { Field, makeData, RecordBatch, Schema, Struct, Table: ArrowTable } = arrow();
  const specs = SCHEMAS[table.name];
  const children = specs.map(({ kind }, at) => toData(kind, table.columns[at]!));
  const fields = specs.map(({ name }, at) => new Field(name, children[at]!.type, false));
  const data = makeData({ type: new Struct(fields), length: table.length, children });
  return new ArrowTable(new RecordBatch(new Schema(fields), data));
}

/** A copy, so that nothing a caller does to it can reach the store. */
export function toArrow(table: Table): Arrow.Table {
  return arrow().tableFromIPC(arrow().tableToIPC(asArrow(table), 'stream'));
}

function writeParquet(table: Table): Uint8Array {
  const stream = arrow().tableToIPC(asArrow(table), 'stream');
  return withParquet((parquet) => {
    const settings = new parquet.WriterPropertiesBuilder()
      .setCompression(parquet.Compression.SNAPPY)
      .setDictionaryEnabled(false)
      .setColumnDictionaryEnabled('type', true);
    return parquet.writeParquet(parquet.Table.fromIPCStream(stream), settings.build());
  });
}

/**
 * WebAssembly has 4 GiB of memory, and reading a table can take over four times its size there, more than writing it.
 * So a large one is read back, or a commit could leave a store that does not open.
 */
export function encodeTable(table: Table): Uint8Array {
  if (table.bytes <= ALWAYS_READABLE_BYTES) return writeParquet(table);
  try {
    const bytes = writeParquet(table);
    decodeTable(table.name, bytes, table.length);
    return bytes;
  } catch {
    const message = `the ${table.name} table, of ${table.bytes} bytes, does not fit in the Parquet codec's memory`;
    throw new StoreError('LIMIT_EXCEEDED', message, { limit: 'maxTableBytes' });
  }
}

/** Call it only on bytes whose digest was checked: damaged Parquet can decode to wrong rows. */
export function decodeTable(name: TableName, bytes: Uint8Array, rows: number | undefined): Table {
  try {
    const stream = withParquet((parquet) =>
      parquet.readParquet(bytes, { batchSize: (rows ?? 2 ** 30) || 1 }).intoIPCStream(),
    );
    const decoded = arrow().tableFromIPC(stream);
    const specs = SCHEMAS[name];
    const named = decoded.schema.names.join() === specs.map((spec) => spec.name).join();
    if (!named || decoded.numRows !== (rows ?? decoded.numRows)) throw new Error('unexpected table');
    if (decoded.numRows === 0) return Table.of(name, []);
    const { children } = decoded.batches[0]!.data;
    return new Table(
      name,
      specs.map(({ kind }, at) => fromData(kind, children[at]!)),
    );
  } catch (error) {
    if ((error as { code?: string }).code === 'MODULE_NOT_FOUND') throw error;
    // The decoder's own message is left out, since it can quote the data.
    throw new StoreError('BASE_INVALID', `${name}.parquet is not a ${name} table of ${rows} rows`);
  }
}
