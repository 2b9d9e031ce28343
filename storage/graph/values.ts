// Runs, Parquet and the command line all hold values as the same tagged JSON, so one codec decides what is exact.
import { types } from 'node:util';
import { StoreError } from '../errors.ts';
import { Uuid } from './uuid.ts';

/** A number is a float64, a bigint an int64, a `Date` a timestamp and a plain object a map. */
export type Value = null | boolean | bigint | number | string | Uint8Array | Uuid | Date | Value[] | Properties;
export interface Properties {
  [key: string]: Value;
}

export type Tagged = null | boolean | number | string | Tagged[] | TaggedMap;
export interface TaggedMap {
  [key: string]: Tagged;
}

const MAX_DEPTH = 64;
const MAX_SIZE = 64 * 2 ** 20;
const ITEM_SIZE = 8;

interface Budget {
  left: number;
}

export function invalidValue(message: string): StoreError {
  return new StoreError('INVALID_VALUE', message);
}

export function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (typeof value !== 'object' || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

export function isWellFormed(text: string): boolean {
  return !/\p{Surrogate}/u.test(text);
}

export function checkDepth(depth: number): void {
  if (depth <= MAX_DEPTH) return;
  throw new StoreError('LIMIT_EXCEEDED', `a value is circular or over ${MAX_DEPTH} levels deep`, { limit: 'depth' });
}

/** The only key of an object, if it begins with `$`: such an object is a tag, not a map. */
export function tagOf(object: object): string | undefined {
  const keys = Object.keys(object);
  return keys.length === 1 && keys[0]!.startsWith('$') ? keys[0] : undefined;
}

/** Sorts the keys, so that equal maps have equal text. `fromEntries` keeps `__proto__` an ordinary key. */
export function mapSorted<From, To>(
  object: Record<string, From>,
  convert: (value: From, key: string) => To,
): Record<string, To> {
  const keys = Object.keys(object).sort();
  return Object.fromEntries(keys.map((key) => [key, convert(object[key]!, key)]));
}

function spend(budget: Budget, size: number): void {
  budget.left -= size;
  if (budget.left < 0) throw new StoreError('LIMIT_EXCEEDED', 'a value is over 64 MiB', { limit: 'valueSize' });
}

function tagString(text: string, budget: Budget): string {
  spend(budget, text.length);
  if (!isWellFormed(text)) throw invalidValue('a string holds a lone surrogate, which UTF-8 cannot store');
  return text;
}

function tagEntries(object: Record<string, unknown>, depth: number, budget: Budget): TaggedMap {
  if (Object.getOwnPropertySymbols(object).length > 0) throw invalidValue('the keys of a map must be strings');
  return mapSorted(object, (item, key) => {
    tagString(key, budget);
    return tag(item, depth, budget);
  });
}

function tag(value: unknown, depth: number, budget: Budget): Tagged {
  spend(budget, ITEM_SIZE);
  if (value === null || typeof value === 'boolean') return value;
  if (typeof value === 'string') return tagString(value, budget);
  if (typeof value === 'number') {
    if (Object.is(value, -0)) return { $float64: '-0' };
    return Number.isFinite(value) ? value : { $float64: String(value) };
  }
  if (typeof value === 'bigint') {
    if (BigInt.asIntN(64, value) !== value) throw invalidValue('an int64 must lie between -2^63 and 2^63 - 1');
    return { $int64: String(value) };
  }
  if (value instanceof Uuid) return { $uuid: new Uuid(value.value).value };
  if (types.isUint8Array(value)) {
    spend(budget, value.length);
    return { $bytes: Buffer.from(value).toString('base64') };
  }
  if (types.isDate(value)) {
    if (Number.isNaN(value.getTime())) throw invalidValue('a timestamp must be a valid Date');
    return { $timestamp: value.toISOString() };
  }
  checkDepth(depth + 1);
  if (Array.isArray(value)) return Array.from(value, (item) => tag(item, depth + 1, budget));
  if (!isPlainObject(value)) {
    throw invalidValue(
      'a value must be null, a boolean, bigint, number, string, Uint8Array, Uuid, Date, array or plain object',
    );
  }
  const map = tagEntries(value, depth + 1, budget);
  return tagOf(map) === undefined ? map : { $map: map };
}

export function tagValue(value: unknown): Tagged {
  return tag(value, 0, { left: MAX_SIZE });
}

/** Properties are a map by their position, so their keys are never read as tags. */
export function tagProperties(properties: Record<string, unknown>): TaggedMap {
  return tagEntries(properties, 0, { left: MAX_SIZE });
}
