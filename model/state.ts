import { types } from 'node:util';
import { fingerprint, notComparable } from './fingerprint.ts';
import { hiddenPartOf } from './hidden-state.ts';

/** A value that `read` or the model gave, safe from later changes. */
export interface State {
  readonly key: string;
  readonly value: unknown;
  /** Some part of it that the key leaves out, if it was looked for. */
  readonly hidden?: string | undefined;
}

/** For an expected state. The copy would lose some of what is hidden. */
export function inspectedStateOf(value: unknown): State {
  return { ...stateOf(value), hidden: hiddenPartOf(value) };
}

export function stateOf(value: unknown): State {
  if (typeof value === 'function') throw notComparable('only a function, whose content cannot be compared');
  return { key: fingerprint(value), value: copyOf(value) };
}

/**
 * A deep copy of plain data. Unlike `structuredClone` it keeps Buffers and functions, and it shares instances of
 * classes, whose private fields no copy could carry.
 */
export function copyOf<T>(value: T, copies?: Map<object, unknown>): T {
  if (typeof value !== 'object' || value === null) return value;
  const seen = copies ?? new Map<object, unknown>();
  if (seen.has(value)) return seen.get(value) as T;
  const remember = <Copy>(copy: Copy): Copy & T => {
    seen.set(value, copy);
    return copy as Copy & T;
  };

  if (Array.isArray(value)) {
    const copy = remember<unknown[]>([]);
    for (const item of value) copy.push(copyOf(item, seen));
    for (const key of Object.keys(value).slice(value.length))
      Reflect.set(copy, key, copyOf(Reflect.get(value, key), seen));
    return copy;
  }
  const prototype: object | null = Object.getPrototypeOf(value);
  if (prototype === null || Object.getPrototypeOf(prototype) === null) {
    // Spreading first makes an own `__proto__` key an ordinary property of the copy.
    const copy = remember({ ...value }) as Record<string, unknown>;
    for (const key of Object.keys(copy)) copy[key] = copyOf(copy[key], seen);
    return (prototype === null ? Object.setPrototypeOf(copy, null) : copy) as T;
  }
  if (types.isMap(value)) {
    const copy = remember(new Map());
    for (const [key, item] of value) copy.set(key, copyOf(item, seen));
    return copy;
  }
  if (types.isSet(value)) return remember(new Set(value));
  if (Buffer.isBuffer(value)) return remember(Buffer.from(value));
  if (types.isTypedArray(value)) return remember(value.slice());
  return value;
}
