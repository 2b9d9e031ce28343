import { fingerprint } from '../model/fingerprint.ts';

const DEEPEST = 16;

/** Whether each part of a state is as in one of the others. */
export function isMixOf(state: unknown, others: readonly unknown[], depth = 0): boolean {
  const key = fingerprint(state, true);
  if (others.some((other) => fingerprint(other, true) === key)) return true;
  const parts = partsOf(state);
  const theirs = others.flatMap((other) => partsOf(other) ?? []);
  if (!parts || theirs.length === 0 || depth === DEEPEST) return false;
  const names = new Set([parts, ...theirs].flatMap((it) => [...it.keys()]));
  return [...names].every((name) =>
    isMixOf(
      parts.get(name),
      theirs.map((it) => it.get(name)),
      depth + 1,
    ),
  );
}

function partsOf(value: unknown): ReadonlyMap<unknown, unknown> | undefined {
  if (value instanceof Map) return value;
  return typeof value === 'object' && value !== null && !(value instanceof Set)
    ? new Map(Object.entries(value))
    : undefined;
}
