import { types } from 'node:util';
import { fingerprint } from './fingerprint.ts';

const DEEPEST = 32;

/** Whether `seen` is `before` with some of the entries gone that `after` lacks, as in a sweep that is half done. */
export function isBetween(before: unknown, seen: unknown, after: unknown, depth = 0): boolean {
  const key = fingerprint(seen);
  if (key === fingerprint(before) || key === fingerprint(after)) return true;
  if (depth === DEEPEST) return false;
  if (isList(before) && isList(seen) && isList(after)) {
    const [most, some, least] = [keysOf(before), keysOf(seen), keysOf(after)];
    if (isSubsequence(some, most) && isSubsequence(least, some)) return true;
    // Only a list that keeps its length has members that are known by their place.
    if (most.length !== some.length || most.length !== least.length) return false;
  }
  const [most, some, least] = [membersOf(before), membersOf(seen), membersOf(after)];
  if (!most || !some || !least || [...least.keys()].some((name) => !some.has(name))) return false;
  return [...some].every(
    ([name, value]) =>
      most.has(name) && isBetween(most.get(name), value, (least.has(name) ? least : most).get(name), depth + 1),
  );
}

/** Whether a list within `seen` is longer than it was in `before`, by nothing but copies of its entries. */
export function hasGainedCopies(before: unknown, seen: unknown, depth = 0): boolean {
  if (depth === DEEPEST) return false;
  if (Array.isArray(before) && Array.isArray(seen) && seen.length !== before.length) {
    const known = new Set(keysOf(before));
    return seen.length > before.length && keysOf(seen).every((key) => known.has(key));
  }
  const [earlier, later] = [membersOf(before), membersOf(seen)];
  if (!earlier || !later) return false;
  return [...later].some(([name, value]) => hasGainedCopies(earlier.get(name), value, depth + 1));
}

function isList(value: unknown): value is Iterable<unknown> {
  return Array.isArray(value) || types.isSet(value);
}

function keysOf(list: Iterable<unknown>): string[] {
  return Array.from(list, (item) => fingerprint(item));
}

function isSubsequence(part: readonly string[], whole: readonly string[]): boolean {
  let found = 0;
  for (const key of whole) if (key === part[found]) found++;
  return found === part.length;
}

/** The values of a map, an array or a plain object, by their keys. */
function membersOf(value: unknown): Map<string, unknown> | undefined {
  if (types.isMap(value)) return new Map(Array.from(value, ([key, item]) => [fingerprint(key), item]));
  const isPlain = Array.isArray(value) || Object.prototype.toString.call(value) === '[object Object]';
  return isPlain ? new Map(Object.entries(value as object)) : undefined;
}
