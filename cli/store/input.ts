import { createReadStream } from 'node:fs';
import { eachMutation, StoreError } from '../../storage/errors.ts';
import { sha256 } from '../../storage/generations/files.ts';
import { untagProperties, untagValue } from '../../storage/graph/untag.ts';
import { isPlainObject } from '../../storage/graph/values.ts';
import type { Mutation } from '../../storage/index.ts';
import { mutationsOfDump } from './dump.ts';

const MAX_BYTES = 256 * 2 ** 20;

async function readBytes(file: string, name: string): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of (file === '-' ? process.stdin : createReadStream(file)) as AsyncIterable<Buffer>) {
      if ((size += chunk.length) > MAX_BYTES) break;
      chunks.push(chunk);
    }
  } catch (cause) {
    throw new StoreError('IO_ERROR', `cannot read ${name}: ${(cause as Error).message}`, { cause });
  }
  if (size <= MAX_BYTES) return Buffer.concat(chunks);
  throw new StoreError('LIMIT_EXCEEDED', `${name} is over 256 MiB; split it into several transactions`, {
    limit: 'input',
  });
}

function decode(bytes: Buffer, name: string): string {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    throw new StoreError('INVALID_ARGUMENT', `${name} is not UTF-8; save it in that encoding`);
  }
}

function parse(text: string, name: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    if (text.trim() === '') throw new StoreError('INVALID_ARGUMENT', `${name} is empty`);
    // Only the messages that give a position are shown: the others quote the input.
    const [, what, position] = /^([^"]*?)(?: in JSON)? at position (\d+)/.exec((error as Error).message) ?? [];
    const where = what ? `line ${text.slice(0, Number(position)).split('\n').length}: ${what}` : undefined;
    const hint = 'look for a missing bracket, a trailing comma, a comment or a word without double quotes';
    throw new StoreError('INVALID_ARGUMENT', `${name} is not JSON: ${where ?? hint}`);
  }
}

/** Reads a transaction, or a dump, in tagged JSON. The library judges its shape. */
export async function readTransaction(file: string): Promise<{ id: string; mutations: Mutation[] }> {
  const name = file === '-' ? 'standard input' : file;
  const bytes = await readBytes(file, name);
  const json = parse(decode(bytes, name), name);
  const dumped = mutationsOfDump(json);
  // A dump is named by its digest, so that loading it again is a retry.
  const transaction = dumped ? { id: `dump-${sha256(bytes)}`, mutations: dumped } : json;
  const mutations = isPlainObject(transaction) && Array.isArray(transaction.mutations) ? transaction.mutations : [];
  eachMutation(mutations as unknown[], (mutation) => {
    if (!isPlainObject(mutation)) return;
    if (isPlainObject(mutation.properties)) mutation.properties = untagProperties(mutation.properties);
    for (const field of ['value', 'bytes']) if (field in mutation) mutation[field] = untagValue(mutation[field]);
  });
  return transaction as { id: string; mutations: Mutation[] };
}
