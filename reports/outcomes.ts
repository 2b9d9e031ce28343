import { inspect, types } from 'node:util';
import type { Outcome } from '../formats/report.ts';
import { counted, plain } from './plain.ts';

/** `show` puts a state on one line. */
export function outcomesText(
  outcomes: readonly Outcome[],
  show: (state: unknown) => string,
  mayBePartial: boolean,
): string {
  const rows = outcomes.map(
    ({ acknowledged, state, error }) => `${String(acknowledged).padStart(12)}  ${plain(error ?? show(state))}`,
  );
  const total = `${counted(outcomes.length, 'outcome')}${mayBePartial ? ' seen; there may be more' : ', and there are no others'}.`;
  return ['acknowledged  read', ...rows, '', total].join('\n');
}

export function outcomesJson(outcomes: readonly Outcome[]): string {
  return JSON.stringify(
    outcomes.map((outcome) =>
      outcome.error === undefined ? { ...outcome, state: tagged(outcome.state, []) } : outcome,
    ),
  );
}

/** A value as JSON. What JSON lacks becomes an object whose one key starts with `$`. */
function tagged(value: unknown, parents: readonly unknown[]): unknown {
  if (value === undefined) return { $undefined: true };
  if (typeof value === 'bigint') return { $bigint: String(value) };
  if (typeof value === 'number')
    return Number.isFinite(value) && !Object.is(value, -0) ? value : { $number: inspect(value) };
  if (value === null || typeof value === 'string' || typeof value === 'boolean') return value;
  if (parents.includes(value)) return { $cycle: parents.length - parents.indexOf(value) };
  const inner = (item: unknown): unknown => tagged(item, [...parents, value]);
  if (Array.isArray(value)) return Array.from(value, inner);
  if (types.isMap(value)) return { $map: Array.from(value, (entry) => entry.map(inner)) };
  if (types.isSet(value)) return { $set: Array.from(value, inner) };
  if (types.isDate(value)) return { $date: value.toJSON() };
  if (types.isUint8Array(value)) return { $bytes: Buffer.from(value).toString('base64') };
  if (Object.prototype.toString.call(value) !== '[object Object]') {
    return {
      $other: types.isNativeError(value)
        ? String(value)
        : inspect(value, { maxArrayLength: null, breakLength: Infinity }),
    };
  }
  const entries = Object.entries(value).map(([key, item]) => [key, inner(item)] as const);
  const object = Object.fromEntries(entries);
  return entries.length === 1 && entries[0]?.[0].startsWith('$') ? { $object: object } : object;
}
