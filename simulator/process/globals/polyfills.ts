/**
 * A scenario's model and operations run outside any boot, and may need the methods that its modules added to
 * JavaScript's own objects as they loaded. So those stay in place between boots, and are lifted while one runs.
 */
import { setProperty } from './snapshot.ts';

interface Polyfill {
  readonly target: object;
  readonly key: PropertyKey;
  readonly original: PropertyDescriptor | undefined;
  readonly added: PropertyDescriptor;
}

let polyfills: Polyfill[] = [];

/** `added` was under the key until a moment ago, when it was undone. Data is not kept: that is state. */
export function keepPolyfill(target: object, key: PropertyKey, added: PropertyDescriptor | undefined): void {
  if (!added || !(added.get || typeof added.value === 'function' || typeof added.value === 'symbol')) return;
  polyfills = polyfills.filter((other) => other.target !== target || other.key !== key);
  polyfills.push({ target, key, original: Reflect.getOwnPropertyDescriptor(target, key), added });
}

export function applyPolyfills(): void {
  for (const { target, key, added } of polyfills) setProperty(target, key, added);
}

/** One that the host has replaced since is the host's. */
export function liftPolyfills(): void {
  if (polyfills.length === 0) return;
  polyfills = polyfills.filter(({ target, key, added }) => {
    const now = Reflect.getOwnPropertyDescriptor(target, key);
    return now?.value === added.value && now?.get === added.get;
  });
  for (const { target, key, original } of polyfills) setProperty(target, key, original);
}
