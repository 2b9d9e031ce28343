import fs from 'node:fs';
import { callingBoot } from './context.ts';

type Bag = Record<PropertyKey, unknown>;

/** Node's own, which must last: the listeners of `process`, and what it defines when `fetch` is first touched. */
function isNodes(key: PropertyKey): boolean {
  return /^(_events|Symbol\((undici|nodejs)\.)/.test(String(key));
}

/** The own properties of an object, in a form that is quick to compare. Getters are never called. */
class Snapshot {
  private readonly target: Bag;
  private readonly descriptors = new Map<PropertyKey, PropertyDescriptor>();
  private readonly dataKeys: PropertyKey[] = [];
  private readonly values: unknown[] = [];

  constructor(target: object) {
    this.target = target as Bag;
    for (const key of Reflect.ownKeys(target)) this.accept(key);
  }

  /** The keys that have been added or given another value. */
  changes(): PropertyKey[] {
    const { target, descriptors, values } = this;
    const changed = this.dataKeys.filter((key, at) => !Object.is(target[key], values[at]));
    const keys = Reflect.ownKeys(target);
    if (changed.length === 0 && keys.length === descriptors.size) return changed;
    return [...changed, ...keys.filter((key) => !descriptors.has(key))];
  }

  /** Takes a property as it is now to be the right one. */
  accept(key: PropertyKey): void {
    const known = this.descriptors.delete(key) ? this.dataKeys.indexOf(key) : -1;
    if (known >= 0) for (const list of [this.dataKeys, this.values]) list.splice(known, 1);
    const descriptor = Reflect.getOwnPropertyDescriptor(this.target, key);
    if (!descriptor) return;
    this.descriptors.set(key, descriptor);
    if (!('value' in descriptor) || !(descriptor.writable || descriptor.configurable) || isNodes(key)) return;
    this.dataKeys.push(key);
    this.values.push(descriptor.value);
  }

  /** Whether the property holds an object that a program put there. Node's own are hidden or have getters. */
  holdsObject(key: PropertyKey): boolean {
    const { enumerable, value } = this.descriptors.get(key) ?? {};
    return enumerable === true && typeof value === 'object' && value !== null && value !== this.target;
  }

  restore(): void {
    for (const key of this.changes()) {
      const descriptor = this.descriptors.get(key);
      if (descriptor) Reflect.defineProperty(this.target, key, descriptor);
      else if (!isNodes(key)) Reflect.deleteProperty(this.target, key);
    }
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
    set(_, key: string, value) {
      note(key);
      return Reflect.set(environment, key, value);
    },
    deleteProperty(_, key: string) {
      note(key);
      return Reflect.deleteProperty(environment, key);
    },
  });
}

function takeSnapshots(): Snapshot[] {
  return PROTECTED.map((target) => new Snapshot(target));
}

export function outlastsBoots(global: string): boolean {
  return snapshots?.[0]?.holdsObject(global) ?? false;
}

/** Lets what `load` puts on the global objects outlast the boot, as the module that it loads will. */
export function keepingGlobals<T>(load: () => T): T {
  if (users === 0) return load();
  const before = takeSnapshots();
  const loaded = load();
  before.forEach((snapshot, at) => snapshot.changes().forEach((key) => snapshots?.[at]?.accept(key)));
  return loaded;
}

/** Calling the result undoes whatever has been put on `globalThis`, `process` and `node:fs` since. */
export function protectGlobals(): () => void {
  if (users++ === 0) {
    const { exitCode } = process;
    snapshots ??= takeSnapshots();
    for (const snapshot of snapshots) for (const key of snapshot.changes()) snapshot.accept(key);
    undo = [() => (process.exitCode = exitCode)];
    Object.defineProperty = defineRemovable;
    process.env = journaled(process.env);
  }
  return () => {
    if (--users > 0) return;
    Object.defineProperty = defineProperty;
    for (const snapshot of snapshots ?? []) snapshot.restore();
    for (const step of undo.toReversed()) step();
  };
}
