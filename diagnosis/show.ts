import { inspect } from 'node:util';
import { fingerprint } from '../model/fingerprint.ts';

const LONGEST = 240;
const LONGEST_TEXT = 80;
const SHORTEST_RUN = 12;

/** Text in quotes, with long runs counted and its length told, so that NULs and truncation are plain to see. */
export function showText(text: string): string {
  const parts: string[] = [];
  let at = 0;
  let shown = 0;
  const quote = (plain: string): void => {
    if (plain) parts.push(JSON.stringify(plain));
    shown += plain.length;
  };
  let plain = '';
  while (at < text.length && shown + plain.length < LONGEST_TEXT) {
    const character = text.charAt(at);
    let end = at + 1;
    while (text[end] === character) end++;
    if (character === '\0' || end - at >= SHORTEST_RUN) {
      quote(plain);
      plain = '';
      parts.push(`${end - at} × ${nameOf(character)}`);
      shown += SHORTEST_RUN;
    } else {
      plain += text.slice(at, end);
    }
    at = end;
  }
  quote(plain);
  const rest = at < text.length ? `… (${text.length} characters)` : '';
  return (parts.join(' + ') || '""') + rest;
}

function nameOf(character: string): string {
  if (character === '\0') return 'NUL';
  return character === '\ufffd' ? 'invalid byte' : JSON.stringify(character);
}

export function showBytes(bytes: Uint8Array): string {
  return showText(Buffer.from(bytes).toString());
}

/** A state or an operation, on one line. */
export function show(value: unknown): string {
  const text = showWithin(value, 5);
  return text.length > LONGEST ? `${text.slice(0, LONGEST)}…` : text;
}

function showWithin(value: unknown, depth: number): string {
  if (typeof value === 'string') return showText(value);
  if (value instanceof Uint8Array) return `bytes ${showBytes(value)}`;
  const inner = (item: unknown): string => showWithin(item, depth - 1);
  const list = <T>(items: readonly T[], each: (item: T) => string): string =>
    items.slice(0, 20).map(each).join(', ') + (items.length > 20 ? `, … (${items.length} in all)` : '');
  if (depth > 0 && Array.isArray(value)) return `[${list(value, inner)}]`;
  if (depth > 0 && isPlain(value) && Object.getOwnPropertySymbols(value).length === 0)
    return `{${list(Object.entries(value), ([key, item]) => `${showKey(key)}: ${inner(item)}`)}}`;
  return inspect(value, { depth, breakLength: Infinity, maxStringLength: 80, maxArrayLength: 20 });
}

function showKey(key: string): string {
  return /^[\w$]+$/.test(key) ? key : showText(key);
}

function isPlain(value: unknown): value is Record<string, unknown> {
  if (typeof value !== 'object' || value === null) return false;
  // A test runner's sandbox has an `Object.prototype` of its own.
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

/** Where two states first differ, when they are too long to be shown whole. */
export function differenceOf(expected: unknown, actual: unknown): string | null {
  if (![expected, actual].some((value) => show(value).includes('…'))) return null;
  let path = '';
  const isContainer = (value: unknown): value is Record<string, unknown> => Array.isArray(value) || isPlain(value);
  for (let depth = 0; depth < 32 && isContainer(expected) && isContainer(actual); depth++) {
    const [a, b] = [expected, actual];
    const key = [...Object.keys(a), ...Object.keys(b)].find(
      (it) => fingerprint(a[it], true) !== fingerprint(b[it], true),
    );
    if (key === undefined) break;
    path += Array.isArray(a) ? `[${key}]` : `.${showKey(key)}`;
    [expected, actual] = [a[key], b[key]];
  }
  if (typeof expected === 'string' && typeof actual === 'string') {
    let at = 0;
    while (at < expected.length && expected[at] === actual[at]) at++;
    return `state${path} from character ${at}: expected ${show(expected.slice(at))}, read ${show(actual.slice(at))}`;
  }
  return path ? `state${path}: expected ${show(expected)}, read ${show(actual)}` : null;
}
