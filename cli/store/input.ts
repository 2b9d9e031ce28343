import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { eachMutation, StoreError } from '../../storage/errors.ts';
import { untagProperties, untagValue } from '../../storage/graph/untag.ts';
import { isPlainObject } from '../../storage/graph/values.ts';
import type { Mutation } from '../../storage/index.ts';
import { Cutter } from './json-pieces.ts';
import type { Piece, Pieces, Section } from './json-pieces.ts';

/** More than the dump of the largest store. */
const MAX_BYTES = 8 * 2 ** 30;
/** The text of the rows that are objects at one time. A smaller dump is an ordinary transaction. */
const BATCH_BYTES = 32 * 2 ** 20;

/** A transaction, or a dump that is too large to be one list of mutations. */
export type Input =
  | { readonly transaction: { id: string; mutations: Mutation[] } }
  | { readonly id: string; readonly batches: Iterable<unknown[]> };

async function read(file: string, name: string): Promise<Pieces & { digest: string; size: number }> {
  const [cutter, digest] = [new Cutter(name), createHash('sha256')];
  let size = 0;
  try {
    for await (const chunk of (file === '-' ? process.stdin : createReadStream(file)) as AsyncIterable<Buffer>) {
      size += chunk.length;
      if (size > MAX_BYTES) throw new StoreError('LIMIT_EXCEEDED', `${name} is over 8 GiB`, { limit: 'input' });
      digest.update(chunk);
      cutter.add(chunk);
    }
  } catch (cause) {
    if (cause instanceof StoreError) throw cause;
    throw new StoreError('IO_ERROR', `cannot read ${name}: ${(cause as Error).message}`, { cause });
  }
  return { ...cutter.finish(), digest: digest.digest('hex'), size };
}

function decode(bytes: Buffer, name: string): string {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    throw new StoreError('INVALID_ARGUMENT', `${name} is not UTF-8; save it in that encoding`);
  }
}

function parse({ bytes, line, cut }: Piece, name: string): unknown {
  const text = decode(bytes, name);
  if (cut && /^.\s*.$/.test(text))
    throw new StoreError('INVALID_ARGUMENT', `${name} is not JSON: line ${line}: a comma too many`);
  try {
    return JSON.parse(text);
  } catch (error) {
    if (text.trim() === '') throw new StoreError('INVALID_ARGUMENT', `${name} is empty`);
    // Only the messages that give a position are shown: the others quote the input.
    const [, what, position] = /^([^"]*?)(?: in JSON)? at position (\d+)/.exec((error as Error).message) ?? [];
    const where = what ? `line ${line - 1 + text.slice(0, Number(position)).split('\n').length}: ${what}` : undefined;
    const hint = 'look for a missing bracket, a trailing comma, a comment or a word without double quotes';
    throw new StoreError('INVALID_ARGUMENT', `${name} is not JSON: ${where ?? hint}`);
  }
}

/** In place. The first has the index `first`. */
function untag(mutations: unknown[], first = 0): unknown[] {
  const visit = (mutation: unknown): void => {
    if (!isPlainObject(mutation)) return;
    if (isPlainObject(mutation.properties)) mutation.properties = untagProperties(mutation.properties);
    for (const field of ['value', 'bytes']) if (field in mutation) mutation[field] = untagValue(mutation[field]);
  };
  eachMutation(mutations, visit, first);
  return mutations;
}

function isDump(json: unknown): json is Partial<Record<Section, object>> {
  if (!isPlainObject(json)) return false;
  const { nodes, edges, participants = {}, ...rest } = json;
  return Array.isArray(nodes) && Array.isArray(edges) && isPlainObject(participants) && Object.keys(rest).length === 0;
}

/** The mutations that build a dump again: nodes first, whatever the order in the file. */
function* batchesOf(rest: Partial<Record<Section, object>>, { sections }: Pieces, name: string): Generator<unknown[]> {
  let [batch, bytes, first] = [[] as unknown[], 0, 0];
  for (const [section, op] of [
    ['nodes', 'createNode'],
    ['edges', 'createEdge'],
  ] as const) {
    // The rest holds a section only if its key was written with an escape.
    for (const row of rest[section] as object[]) batch.push({ op, ...row });
    for (const piece of sections[section]) {
      for (const row of parse(piece, name) as object[]) batch.push({ op, ...row });
      bytes += piece.bytes.length;
      if (bytes < BATCH_BYTES) continue;
      yield untag(batch, first);
      [batch, bytes, first] = [[], 0, first + batch.length];
    }
  }
  const maps = [rest.participants ?? {}, ...sections.participants.map((piece) => parse(piece, name) as object)];
  for (const [key, value] of Object.entries(Object.fromEntries(maps.flatMap(Object.entries)))) {
    batch.push({ op: 'setParticipant', name: key, bytes: value });
  }
  yield untag(batch, first);
}

/** Reads a transaction, or a dump, in tagged JSON. The library judges its shape. */
export async function readInput(file: string): Promise<Input> {
  const name = file === '-' ? 'standard input' : file;
  const input = await read(file, name);
  const json = parse(input.rest, name);
  if (!isDump(json)) {
    if (isPlainObject(json) && Array.isArray(json.mutations)) untag(json.mutations);
    return { transaction: json as { id: string; mutations: Mutation[] } };
  }
  // A dump is named by its digest, so that loading it again is a retry.
  const id = `dump-${input.digest}`;
  const batches = { [Symbol.iterator]: () => batchesOf(json, input, name) };
  return input.size > BATCH_BYTES
    ? { id, batches }
    : { transaction: { id, mutations: [...batches].flat() as Mutation[] } };
}
