import { callingProcess, type VirtualProcess } from '../virtual-process.ts';

export type AnyFunction = (this: unknown, ...args: unknown[]) => unknown;

/** `original` is the replaced function, bound to the receiver of this call. */
export type Virtual = (boot: VirtualProcess, args: unknown[], original: AnyFunction) => unknown;

const patched = new WeakMap<object, Map<string, 'method' | 'value'>>();

/** What has been patched on an object, so that a copy of it can follow. */
export function patchesOf(owner: object): Map<string, 'method' | 'value'> {
  const known = patched.get(owner) ?? new Map<string, 'method' | 'value'>();
  patched.set(owner, known);
  return known;
}

/** Replaces a method by one with the same name and properties. Does nothing if this Node lacks the method. */
export function replace(owner: object, name: string, make: (original: AnyFunction) => AnyFunction): void {
  const original: unknown = Reflect.get(owner, name);
  if (typeof original !== 'function') return;
  patchesOf(owner).set(name, 'method');
  const { prototype: _, ...properties } = Object.getOwnPropertyDescriptors(original);
  const value = Object.defineProperties(make(original as AnyFunction), properties as PropertyDescriptorMap);
  Object.defineProperty(owner, name, { value, writable: true, configurable: true });
}

/** Sends calls made inside a boot to `virtual`, and leaves all others alone. */
export function patch(owner: object, name: string, virtual: Virtual): void {
  replace(
    owner,
    name,
    (original) =>
      function (this: unknown, ...args: unknown[]): unknown {
        const boot = callingProcess();
        return boot ? virtual(boot, args, original.bind(this)) : original.apply(this, args);
      },
  );
}

/** Gives a property another value inside a boot, where assignments go to `assign`, or are dropped. */
export function patchValue(
  owner: object,
  name: string,
  virtual: (boot: VirtualProcess) => unknown,
  assign?: (boot: VirtualProcess, value: unknown) => void,
): void {
  patchesOf(owner).set(name, 'value');
  // An inherited value may change later, as `emit` does when node:domain loads.
  const outside = Object.create(Object.getPrototypeOf(owner) as object | null) as object;
  const own = Object.getOwnPropertyDescriptor(owner, name);
  if (own) Object.defineProperty(outside, name, own);
  Object.defineProperty(owner, name, {
    configurable: true,
    get() {
      const boot = callingProcess();
      return boot ? virtual(boot) : (Reflect.get(outside, name, owner) as unknown);
    },
    set(value: unknown) {
      const boot = callingProcess();
      if (boot) assign?.(boot, value);
      else Reflect.set(outside, name, value);
    },
  });
}
