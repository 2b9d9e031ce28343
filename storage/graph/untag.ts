import { Uuid } from './uuid.ts';
import { checkDepth, invalidValue, isPlainObject, mapSorted, tagOf } from './values.ts';
import type { Properties, Value } from './values.ts';

const SPECIAL_FLOATS = ['NaN', 'Infinity', '-Infinity', '-0'];
const TIMESTAMP = /^((?:\d{4}|[+-]\d{6})-\d\d-\d\d)[T ]\d\d:\d\d:\d\d(?:\.\d{1,3}0*)?(?:Z|[+-]\d\d:?\d\d)$/;

function readInt64(given: unknown): bigint {
  const exact = typeof given === 'string' ? /^-?\d{1,19}$/.test(given) : Number.isSafeInteger(given);
  if (!exact) throw invalidValue('$int64 takes a string of at most 19 digits, such as "-42"');
  return BigInt(given as string | number);
}

function readFloat64(given: unknown): number {
  if (typeof given === 'string' && SPECIAL_FLOATS.includes(given)) return Number(given);
  if (typeof given === 'number' && Number.isFinite(given)) return given;
  throw invalidValue('$float64 takes a finite number, "NaN", "Infinity", "-Infinity" or "-0"');
}

function readBytes(given: unknown): Uint8Array {
  const bytes = Buffer.from(typeof given === 'string' ? given : '', 'base64');
  if (bytes.toString('base64') !== given) throw invalidValue('$bytes takes standard base64, with padding');
  return new Uint8Array(bytes);
}

function readTimestamp(given: unknown): Date {
  const day = typeof given === 'string' ? TIMESTAMP.exec(given)?.[1] : undefined;
  // Date would read 30 February as a day in March.
  if (day !== undefined && new Date(`${day}T00:00:00Z`).toJSON()?.startsWith(day)) {
    const date = new Date((given as string).replace(' ', 'T'));
    if (!Number.isNaN(date.getTime())) return date;
  }
  throw invalidValue('$timestamp takes a time with its zone, to the millisecond, such as "2024-01-31T12:00:00.000Z"');
}

/** Reads parsed JSON in the tagged form. */
export function untagValue(json: unknown, depth = 0): Value {
  if (typeof json === 'number' && !Number.isFinite(json)) throw invalidValue('a number is too large for a float64');
  if (typeof json !== 'object' || json === null) return json as Value;
  if (Array.isArray(json)) {
    checkDepth(depth + 1);
    return json.map((item) => untagValue(item, depth + 1));
  }
  const tag = tagOf(json);
  if (tag === undefined) return untagProperties(json, depth + 1);
  const content = (json as Record<string, unknown>)[tag];
  switch (tag) {
    case '$int64':
      return readInt64(content);
    case '$float64':
      return readFloat64(content);
    case '$bytes':
      return readBytes(content);
    case '$uuid':
      return new Uuid(content as string);
    case '$timestamp':
      return readTimestamp(content);
    case '$map':
      return untagProperties(content, depth + 1);
    default:
      throw invalidValue(
        'unknown tag; use $int64, $float64, $bytes, $uuid or $timestamp, or wrap a map whose only key begins with $ in {"$map": ...}',
      );
  }
}

export function untagProperties(json: unknown, depth = 0): Properties {
  checkDepth(depth);
  if (!isPlainObject(json)) throw invalidValue('properties and maps must be objects');
  return mapSorted(json, (item) => untagValue(item, depth));
}
