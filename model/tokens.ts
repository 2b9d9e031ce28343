import { types } from 'node:util';
import { fingerprint } from './fingerprint.ts';

const VOLATILE = /^[\w.:+/=-]{6,80}$/;
const BETWEEN_TOKENS = /([^\w.:+/=-]+)/;
/** What a torn write leaves at either end, in hex or base64: zeros, or garbage. */
const FILL = /^(0|a5|A|paWl)+|(0|a5|A|paWl)+=*$/g;
/** A random number may have a few digits more or fewer. */
const LENGTH_SLACK = 3;
const DEEPEST = 32;

/** A value in tokens, of which each time or id is one. */
export function tokensOf(value: unknown, depth = 0): string[] {
  if (typeof value === 'string') return ['"', ...value.split(BETWEEN_TOKENS), '"'];
  if (typeof value === 'number' || typeof value === 'bigint') return [`(${typeof value})`, String(value)];
  if (types.isDate(value)) return ['(date)', String(value.getTime())];
  const type = Object.prototype.toString.call(value);
  const isList = Array.isArray(value) || types.isMap(value) || types.isSet(value);
  const members: unknown[] = isList ? [...value] : type === '[object Object]' ? Object.entries(value as object) : [];
  if (members.length === 0 || depth === DEEPEST) return [`(${fingerprint(value)})`];
  return [type, ...members.flatMap((member) => tokensOf(member, depth + 1)), ']'];
}

/**
 * The times and ids that `seen` has in place of those in `learned`, if that is all that differs. They are the tokens in
 * which `twin`, learned at another time, differs too. Tokens that were equal must still be.
 */
export function replacedTokens(
  seen: readonly string[],
  learned: readonly string[],
  twin: readonly string[],
): string[] | undefined {
  if (seen.length !== learned.length || twin.length !== learned.length) return undefined;
  const renamed = new Map<string, string>();
  for (const [place, was] of learned.entries()) {
    const now = seen[place] ?? '';
    if (was !== now && (was === twin[place] || !mayReplace(was, now))) return undefined;
    if (was === twin[place]) continue;
    if ((renamed.get(was) ?? now) !== now) return undefined;
    renamed.set(was, now);
  }
  return [...renamed].flatMap(([was, now]) => (was === now ? [] : [now]));
}

function mayReplace(was: string, now: string): boolean {
  if (!VOLATILE.test(was) || !VOLATILE.test(now) || Math.abs(was.length - now.length) > LENGTH_SLACK) return false;
  return !was.includes(now.replaceAll(FILL, ''));
}
