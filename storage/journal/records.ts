import { Decoder, Encoder } from '@msgpack/msgpack';
import { checkField, FIELDS, fieldsOf, MAX_LABELS } from '../graph/mutations.ts';
import type { Field, GraphChange } from '../graph/mutations.ts';
import type { TableName } from '../graph/rows.ts';
import { untagProperties, untagValue } from '../graph/untag.ts';
import { isCount } from '../limits.ts';
import type { Entry } from './receipts.ts';

/** The first frame of a run. */
export interface RunHeader {
  /** 1 for the first run after the base. */
  readonly ordinal: number;
  readonly base: string;
  /** The digest of the run before this one, or of the base. */
  readonly predecessor: string;
  readonly records: number;
}

/** Opens a transaction. Its `rows` change records follow. */
export interface TransactionRecord extends Entry {
  readonly rows: number;
}

export interface ChangeRecord {
  readonly sequence: number;
  /** The index, in its transaction, of the mutation that made this change. */
  readonly mutation: number;
  readonly timestamp: number;
  readonly table: TableName;
  readonly surrogate: number;
  readonly change: GraphChange;
}

const encoder = new Encoder();
// Strings are read as bytes because the library's own decoding drops a leading U+FEFF from long ones.
const decoder = new Decoder({ rawStrings: true, maxArrayLength: MAX_LABELS, maxMapLength: 0, maxExtLength: 0 });

// Each encoder returns a view that the next call overwrites.
export function encodeHeader({ ordinal, base, predecessor, records }: RunHeader): Uint8Array {
  return encoder.encodeSharedRef(['run', ordinal, base, predecessor, records]);
}

export function encodeTransaction({ receipt, content, rows }: TransactionRecord): Uint8Array {
  const { sequence, id, generation, timestamp, mutations } = receipt;
  return encoder.encodeSharedRef(['transaction', sequence, id, content, generation, timestamp, mutations, rows]);
}

export function encodeChange({ sequence, mutation, timestamp, table, surrogate, change }: ChangeRecord): Uint8Array {
  return encoder.encodeSharedRef([change.op, sequence, mutation, timestamp, table, surrogate, ...fieldsOf(change)]);
}

function expect(holds: boolean): asserts holds {
  if (!holds) throw new Error('malformed record');
}

function text(item: unknown): string {
  expect(Buffer.isBuffer(item));
  return item.toString();
}

function count(item: unknown): number {
  expect(isCount(item));
  return item;
}

function time(item: unknown): number {
  expect(Number.isSafeInteger(item));
  return item as number;
}

function itemsOf(payload: Buffer): unknown[] {
  const items = decoder.decode(payload);
  expect(Array.isArray(items));
  return items;
}

function decodeField(field: Field, item: unknown): unknown {
  if (field === 'detach') return checkField(field, item);
  if (field === 'labels') return checkField(field, (item as unknown[]).map(text));
  const content = text(item);
  if (field === 'properties') untagProperties(JSON.parse(content));
  else if (field === 'value') untagValue(JSON.parse(content));
  else return checkField(field, content);
  return content;
}

// The decoders throw any error at all on a malformed payload.
export function decodeHeader(payload: Buffer): RunHeader {
  const [kind, ordinal, base, predecessor, records, ...rest] = itemsOf(payload);
  expect(text(kind) === 'run' && rest.length === 0);
  return { ordinal: count(ordinal), base: text(base), predecessor: text(predecessor), records: count(records) };
}

export function decodeTransaction(payload: Buffer): TransactionRecord {
  const [kind, sequence, id, content, generation, timestamp, mutations, rows, ...rest] = itemsOf(payload);
  expect(text(kind) === 'transaction' && /^[0-9a-f]{32}$/.test(text(content)) && rest.length === 0);
  const receipt = {
    id: text(id),
    sequence: count(sequence),
    generation: count(generation),
    timestamp: time(timestamp),
    mutations: count(mutations),
    path: 'delta' as const,
  };
  return { receipt, content: text(content), rows: count(rows) };
}

export function decodeChange(payload: Buffer): ChangeRecord {
  const [kind, sequence, mutation, timestamp, table, surrogate, ...rest] = itemsOf(payload);
  const op = text(kind) as GraphChange['op'];
  const fields: readonly Field[] = FIELDS[op];
  expect(fields[0] === 'id' && fields.length === rest.length);
  const change: Record<string, unknown> = { op };
  fields.forEach((field, at) => (change[field] = decodeField(field, rest[at])));
  return {
    sequence: count(sequence),
    mutation: count(mutation),
    timestamp: time(timestamp),
    table: text(table) as TableName,
    surrogate: count(surrogate),
    change: change as GraphChange,
  };
}
