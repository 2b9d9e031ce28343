import { types } from 'node:util';
import { fingerprint } from './fingerprint.ts';

const VOLATILE = /^[\w.:+/=-]{6,80}$/;
const BETWEEN_TOKENS = /([^\w.:+/=-]+)/;
/** What a torn write leaves at either end, in hex or base64: zeros, or garbage. */
const FILL = /^(0|a5|A|paWl)+|(0|a5|A|paWl)+=*$/g;
/** A random number may have a few digits more or fewer. */
const LENGTH_SLACK = 3;
/** A simulated pid. Unlike a time or an id, one may come again. */
const PID = /^5\d{6}$/;
const DEEPEST = 32;
/** A time differs from its twin, a minute later, in fewer characters than this. */
const RANDOM_CHARACTERS = 5;

/** The tokens that a state held before. */
export interface TokenHistory {
  readonly acknowledged: ReadonlySet<string>;
  readonly earlier: readonly string[];
}

const NO_HISTORY: TokenHistory = { acknowledged: new Set(), earlier: [] };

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
 * which `twin`, learned at another time, differs too. Tokens that were equal must still be, except that
 * each of several `processes` has a pid and draws ids of its own.
 */
export function replacedTokens(
  seen: readonly string[],
  learned: readonly string[],
  twin: readonly string[],
  history: TokenHistory = NO_HISTORY,
  processes = 1,
): string[] | undefined {
  if (seen.length !== learned.length || twin.length !== learned.length) return undefined;
  const renamed = new Map<string, Set<string>>();
  for (const [place, was] of learned.entries()) {
    const now = seen[place] ?? '';
    if (was !== now && (was === twin[place] || !mayReplace(was, now))) return undefined;
    if (was === twin[place]) continue;
    if (was !== now && isRandom(was, twin[place] ?? '') && isDamagedId(was, now, history)) return undefined;
    const names = (renamed.get(was) ?? new Set()).add(now);
    if (names.size > processes) return undefined;
    renamed.set(was, names);
  }
  return [...renamed].flatMap(([was, names]) => [...names].filter((now) => now !== was && !PID.test(now)));
}

function mayReplace(was: string, now: string): boolean {
  if (!VOLATILE.test(was) || !VOLATILE.test(now) || Math.abs(was.length - now.length) > LENGTH_SLACK) return false;
  return !was.includes(now.replaceAll(FILL, ''));
}

function isRandom(token: string, twin: string): boolean {
  return token.split('').filter((character, at) => character !== twin[at]).length >= RANDOM_CHARACTERS;
}

/** A shifted id is a fresh draw. It never replaces an acknowledged one, nor is it half the new id and half an old one. */
function isDamagedId(was: string, now: string, { acknowledged, earlier }: TokenHistory): boolean {
  return acknowledged.has(was) || earlier.some((old) => isSplice(now, was, old) || isSplice(now, old, was));
}

/** Whether a token begins as `head` does, and from there on is as `tail` is. */
function isSplice(token: string, head: string, tail: string): boolean {
  let at = 0;
  while (at < token.length && token[at] === head[at]) at++;
  return at > 0 && tail.length === token.length && token.slice(at) === tail.slice(at);
}
