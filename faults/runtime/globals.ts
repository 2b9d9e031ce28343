import fs from 'node:fs';
import { callingBoot } from './context.ts';

type Bag = Record<PropertyKey, unknown>;

/** The own properties of an object, in a form that is quick to compare. Getters are never called. */
class Snapshot {
  private readonly target: Bag;
  private readonly descriptors = new Map<PropertyKey, PropertyDescriptor>();
  private readonly dataKeys: PropertyKey[] = [];
  private readonly values: unknown[] = [];

  constructor(target: object) {
    this.target = target as Bag;
    for (const key of Reflect.ownKeys(target)) {
      const descriptor = Reflect.getOwnPropertyDescriptor(target, key)!;
      this.descriptors.set(key, descriptor);
      if (!('value' in descriptor) || !(descriptor.writable || descriptor.configurable)) continue;
      this.dataKeys.push(key);
      this.values.push(descriptor.value);
    }
  }

  /** This snapshot, or a new one if the object has changed. */
  current(): Snapshot {
    const { target, values } = this;
    const same =
      Reflect.ownKeys(target).length === this.descriptors.size &&
      this.dataKeys.every((key, at) => Object.is(target[key], values[at]));
    return same ? this : new Snapshot(target);
  }

  restore(): void {
    const { target, descriptors, values } = this;
    this.dataKeys.forEach((key, at) => {
      if (!Object.is(target[key], values[at])) Reflect.defineProperty(target, key, descriptors.get(key)!);
    });
    const keys = Reflect.ownKeys(target);
    if (keys.length === descriptors.size) return;
    for (const key of keys) if (!descriptors.has(key)) Reflect.deleteProperty(target, key);
  }
}

const PROTECTED: readonly object[] = [globalThis, process, fs, fs.promises];
const { defineProperty } = Object;
let snapshots: Snapshot[] | undefined;
let users = 0;
let undo: (() => void)[] = [];

/** signal-exit and graceful-fs keep their state in properties that could otherwise never be removed. */
function defineRemovable<T>(target: T, key: PropertyKey, descriptor: PropertyDescriptor): T {
  const removable = PROTECTED.includes(target as object) && callingBoot() && !Object.hasOwn(target as object, key);
  return defineProperty(target, key, removable ? { ...descriptor, configurable: true } : descriptor);
}

/** Reading the whole environment is slow, so changes to it are noted as they are made. */
function journaled(environment: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const note = (key: string): void => {
    const before = environment[key];
    if (callingBoot()) undo.push(() => (before === undefined ? delete environment[key] : (environment[key] = before)));
  };
  return new Proxy(environment, {
    set: (_, key: string, value) => (note(key), Reflect.set(environment, key, value)),
    deleteProperty: (_, key: string) => (note(key), Reflect.deleteProperty(environment, key)),
  });
}

/** Calling the result undoes whatever has been put on `globalThis`, `process` and `node:fs` since. */
export function protectGlobals(): () => void {
  if (users++ === 0) {
    const { exitCode } = process;
    snapshots = snapshots?.map((snapshot) => snapshot.current()) ?? PROTECTED.map((target) => new Snapshot(target));
    undo = [() => (process.exitCode = exitCode)];
    Object.defineProperty = defineRemovable;
    process.env = journaled(process.env);
  }
  return () => {
    if (--users > 0) return;
    Object.defineProperty = defineProperty;
    for (const snapshot of snapshots!) snapshot.restore();
    for (const step of undo.toReversed()) step();
  };
}
