/**
 * The objects that every boot shares: all that can be reached from `globalThis` and from the builtin modules that were
 * handed out. Two kinds of property are not followed at once. A getter may load half of Node, and a global of the
 * host's may be the live state of a test runner. Each is given a trap, and joins when the subject reaches for it.
 */
import { EventEmitter } from 'node:events';
import Module from 'node:module';
import { types } from 'node:util';
import { callingBoot, outsideBoot } from '../context.ts';
import { type Callee, callerOf } from './caller.ts';
import { isObject, setProperty, Snapshot } from './snapshot.ts';

/** What the traps need to ask and to tell. */
export interface HeapObserver {
  /** Whether the file is one that each boot evaluates anew. */
  isSubjects(file: string): boolean;
  /** The subject has reached more objects. */
  grew(): void;
  /** The subject has reached something whose state no snapshot can see. */
  reachedHiddenState(path: string): void;
  /** A setter is about to be called in a boot. `undo` gives it back its value. */
  setting(undo: () => void): void;
}

const PLAIN_PROTOTYPES = new Set<unknown>([null, Object.prototype, Array.prototype, Map.prototype, Set.prototype]);

/** No global leads to these. */
const HIDDEN_INTRINSICS: Readonly<Record<string, object>> = {
  AsyncFunction: async () => {},
  GeneratorFunction: function* () {},
  AsyncGeneratorFunction: async function* () {},
  ArrayIterator: [].values(),
  MapIterator: new Map().values(),
  SetIterator: new Set().values(),
  StringIterator: ''[Symbol.iterator](),
};

/** Node changes these as it goes, and the environment has a journal instead. */
function nodesOwnState(): unknown[] {
  const ofProcess = ['env', 'mainModule', 'moduleLoadList'].map((key): unknown => Reflect.get(process, key));
  return [...ofProcess, Reflect.get(Module, '_cache'), Reflect.get(Module, '_pathCache')];
}

/** Whether it was made by a class, which may keep state where no snapshot sees it. */
function isInstance(value: object): boolean {
  if (typeof value === 'function' || Object.hasOwn(value, 'constructor')) return false;
  return !PLAIN_PROTOTYPES.has(Reflect.getPrototypeOf(value));
}

export class SharedHeap {
  readonly snapshots: Map<object, Snapshot> = new Map();
  /** The same again, in two lists: those that are bare, and those that hold something. */
  readonly bare: Snapshot[] = [];
  readonly holders: Snapshot[] = [];
  /** Accessors that take no trap, such as `process.exitCode`, and the value that each should have. */
  readonly settings: { readonly root: object; readonly key: PropertyKey; value: unknown }[] = [];
  readonly #observer: HeapObserver;
  readonly #leftAlone = new Set(nodesOwnState());
  readonly #roots = new Set<object>();
  readonly #trapRemovers: (() => void)[] = [];

  constructor(observer: HeapObserver, roots: Readonly<Record<string, object>>) {
    this.#observer = observer;
    for (const root of Object.values(roots)) this.#roots.add(root);
    for (const [path, root] of Object.entries(roots)) this.#setTraps(root, path);
    for (const [path, root] of Object.entries(roots)) this.#add(root, path);
    for (const [path, sample] of Object.entries(HIDDEN_INTRINSICS)) this.#add(Reflect.getPrototypeOf(sample), path);
  }

  /** Adds a builtin module's exports. */
  addRoot(root: object, path: string): void {
    if (this.#roots.has(root)) return;
    this.#roots.add(root);
    this.#observer.grew();
    this.#setTraps(root, path);
    this.#add(root, path);
  }

  removeTraps(): void {
    for (const remove of this.#trapRemovers) remove();
  }

  #add(first: unknown, firstPath: string): void {
    const unvisited: Snapshot[] = [];
    const isNew = (value: unknown): value is object =>
      isObject(value) && !this.snapshots.has(value) && !this.#leftAlone.has(value) && canBeListed(value);
    const add = (value: object, path: string, isPrototype = false): void => {
      const snapshot = new Snapshot(value, path, !isPrototype && !this.#roots.has(value) && isInstance(value));
      this.snapshots.set(value, snapshot);
      (snapshot.isBare ? this.bare : this.holders).push(snapshot);
      unvisited.push(snapshot);
    };
    if (isNew(first)) add(first, firstPath);
    // Breadth first, so that each object goes by its shortest path.
    for (const snapshot of unvisited) {
      snapshot.eachValue((value, key) => isNew(value) && add(value, snapshot.pathOf(key), key === 'prototype'));
      const prototype = Reflect.getPrototypeOf(snapshot.target);
      if (isNew(prototype)) add(prototype, `${snapshot.path}.__proto__`, true);
    }
  }

  #setTraps(root: object, rootPath: string): void {
    for (const key of Reflect.ownKeys(root)) {
      const property = Reflect.getOwnPropertyDescriptor(root, key);
      if (!property?.configurable) {
        if (property?.set && property.enumerable) this.settings.push({ root, key, value: Reflect.get(root, key) });
        continue;
      }
      const path = typeof key === 'string' ? `${rootPath}.${key}` : `${rootPath}[${String(key)}]`;
      if (property.get) this.#trapAccessor(root, key, property, path);
      else if (this.#isHosts(root, property)) this.#trapValue(root, key, property, path);
    }
  }

  /** Whether a program put the value there before the check. JavaScript's namespaces have a tag of their own. */
  #isHosts(root: object, { value, enumerable }: PropertyDescriptor): boolean {
    if (typeof value !== 'object' || value === null) return false;
    const object = value as object;
    if (this.#roots.has(object) || this.#leftAlone.has(object)) return false;
    if (root === globalThis) return !Object.hasOwn(object, Symbol.toStringTag);
    return root === process && enumerable === true && isInstance(object) && !(object instanceof EventEmitter);
  }

  #trapAccessor(root: object, key: PropertyKey, property: PropertyDescriptor, path: string): void {
    const read = (): unknown => property.get?.call(root);
    let hasJoined = false;
    const join = (value: unknown, entry: Callee): void => {
      // Node's lazy getters put their value in their own place.
      const isReplaced = Reflect.getOwnPropertyDescriptor(root, key)?.get !== get;
      if (isReplaced) this.snapshots.get(root)?.accept(key);
      const isKnown = !isObject(value) || this.snapshots.has(value);
      const mayBeHosts = root === globalThis && typeof value !== 'function' && !isReplaced;
      hasJoined = isKnown || !mayBeHosts || this.#isCalledBySubject(entry);
      if (!hasJoined || isKnown) return;
      this.#observer.grew();
      this.#add(value, path);
    };
    function get(this: unknown): unknown {
      const value: unknown = property.get?.call(this);
      if (!hasJoined) join(value, get);
      return value;
    }
    const observer = this.#observer;
    function set(this: unknown, value: unknown): void {
      const isInBoot = callingBoot() !== undefined;
      const before = isInBoot ? outsideBoot(read) : undefined;
      if (isInBoot) observer.setting(() => read() === before || Reflect.set(root, key, before));
      property.set?.call(this, value);
      if (Reflect.getOwnPropertyDescriptor(root, key)?.get !== get) join(before, set);
    }
    this.#place(root, key, { ...property, get, set: property.set && set }, property);
  }

  #trapValue(root: object, key: PropertyKey, property: PropertyDescriptor, path: string): void {
    const spring = (): void => {
      remove();
      this.#observer.grew();
      this.#add(property.value, path);
      // What a library keeps for all its copies, such as a polyfill's registry, it keeps out of sight.
      if (property.enumerable && this.#mayHideState(property.value, new Set())) this.#observer.reachedHiddenState(path);
    };
    const get = (): unknown => {
      if (this.#isCalledBySubject(get)) spring();
      return property.value;
    };
    const set = (value: unknown): void => {
      remove();
      Reflect.set(root, key, value);
      if (!callingBoot()) this.snapshots.get(root)?.accept(key);
    };
    const remove = this.#place(root, key, { enumerable: property.enumerable, configurable: true, get, set }, property);
  }

  /** Gives the function that takes the trap away again. */
  #place(root: object, key: PropertyKey, trap: PropertyDescriptor, original: PropertyDescriptor): () => void {
    const define = (property: PropertyDescriptor): void => {
      setProperty(root, key, property);
      this.snapshots.get(root)?.accept(key);
    };
    const remove = (): void => {
      if (Reflect.getOwnPropertyDescriptor(root, key)?.get === trap.get) define(original);
    };
    define(trap);
    this.#trapRemovers.push(remove);
    return remove;
  }

  #isCalledBySubject(trap: Callee): boolean {
    return callingBoot() !== undefined && this.#observer.isSubjects(callerOf(trap));
  }

  /** A closure, or an instance with its private fields, may hold anything. */
  #mayHideState(value: unknown, seen: Set<unknown>): boolean {
    if (!isObject(value) || seen.has(value) || this.#roots.has(value)) return false;
    seen.add(value);
    if (typeof value === 'function' || isInstance(value)) return true;
    let hides = false;
    this.snapshots.get(value)?.eachValue((held) => (hides ||= this.#mayHideState(held, seen)));
    return hides;
  }
}

/** A typed array has a key for each element, and a module's namespace cannot be changed. */
function canBeListed(value: object): boolean {
  return !ArrayBuffer.isView(value) && !types.isModuleNamespaceObject(value);
}
