import { EventEmitter } from 'node:events';

/** What is not a property is kept under a key of its own. */
const PROTOTYPE = Symbol('prototype');
const ENTRIES = Symbol('entries');

/** Stands for a function's name and length. Most objects are functions with only these, which are slow to read. */
const LABEL: PropertyDescriptor = {};

interface Property {
  readonly key: PropertyKey;
  readonly descriptor: PropertyDescriptor;
}

const OF_EVERY_FUNCTION = ['name', 'length', 'prototype', 'arguments', 'caller'];
const NO_KEYS: readonly PropertyKey[] = [];

type Collection = Map<unknown, unknown> | Set<unknown>;

/** Symbols that Node's lazily loaded parts define for themselves, and that must last. */
const NODES_SYMBOL = /^(undici|nodejs)\./;

export function isObject(value: unknown): value is object {
  return typeof value === 'function' || (typeof value === 'object' && value !== null);
}

/** Whether only the code that made this key can name it. Node keeps its own live state under such keys. */
function isPrivate(key: PropertyKey): boolean {
  return typeof key === 'symbol' && Symbol.keyFor(key) === undefined && !key.description?.startsWith('Symbol.');
}

function isSame(a: PropertyDescriptor | undefined, b: PropertyDescriptor | undefined): boolean {
  return a && b ? Object.is(a.value, b.value) && a.get === b.get && a.set === b.set : a === b;
}

function entriesOf(collection: Collection): unknown[] {
  return collection instanceof Map ? [...collection].flat() : [...collection];
}

/** What one object holds: its own properties, its prototype and, in a Map or Set, its entries. No getter is called. */
export class Snapshot {
  readonly target: object;
  /** How a program would name the object. */
  readonly path: string;
  /** Set for an instance such as a stream, whose fields belong to its class. Only additions and methods count. */
  readonly #isShallow: boolean;
  readonly #properties = new Map<PropertyKey, PropertyDescriptor>();
  /** The properties that can change. */
  #changeable: Property[] | undefined;
  #prototype: object | null;
  #entries: unknown[] | undefined;

  constructor(target: object, path: string, isShallow: boolean) {
    this.target = target;
    this.path = path;
    this.#isShallow = isShallow;
    this.#prototype = Reflect.getPrototypeOf(target);
    for (const key of Reflect.ownKeys(target)) {
      if (typeof target === 'function' && (key === 'name' || key === 'length')) this.#properties.set(key, LABEL);
      else this.accept(key);
    }
    if (!isShallow && (target instanceof Map || target instanceof Set)) this.accept(ENTRIES);
  }

  /** Whether it is a function with no property but those that all have, or the empty prototype of one. Most objects are. */
  get isBare(): boolean {
    const own: readonly PropertyKey[] = typeof this.target === 'function' ? OF_EVERY_FUNCTION : ['constructor'];
    return this.#properties.size > 0 && [...this.#properties.keys()].every((key) => own.includes(key));
  }

  /** Visits what the object holds, but for its prototype. */
  eachValue(visit: (value: unknown, key: PropertyKey) => void): void {
    if (this.#isShallow) return;
    for (const [key, { value }] of this.#properties) {
      if (isObject(value) && !isPrivate(key) && !this.#isNodes(key)) visit(value, key);
    }
    for (const entry of this.#entries ?? []) visit(entry, ENTRIES);
  }

  pathOf(key: PropertyKey): string {
    if (key === ENTRIES || key === PROTOTYPE) return this.path;
    return typeof key === 'symbol' ? `${this.path}[${String(key)}]` : `${this.path}.${key}`;
  }

  /** The keys under which the object differs from the snapshot. */
  changes(): readonly PropertyKey[] {
    const { target } = this;
    let changed = NO_KEYS;
    this.#changeable ??= this.#listChangeable();
    for (const { key, descriptor } of this.#changeable) {
      if (!isSame(descriptor, Reflect.getOwnPropertyDescriptor(target, key))) changed = [...changed, key];
    }
    const keys = Reflect.ownKeys(target);
    if (changed.length > 0 || keys.length !== this.#properties.size) changed = [...changed, ...this.#addedAmong(keys)];
    if (Reflect.getPrototypeOf(target) !== this.#prototype) changed = [...changed, PROTOTYPE];
    if (this.#entries && !this.#holds(this.#entries)) changed = [...changed, ENTRIES];
    return changed;
  }

  /** Takes what is under the key now to be right. */
  accept(key: PropertyKey): void {
    if (key === PROTOTYPE) this.#prototype = Reflect.getPrototypeOf(this.target);
    else if (key === ENTRIES) this.#entries = entriesOf(this.target as Collection);
    else {
      const property = Reflect.getOwnPropertyDescriptor(this.target, key);
      if (property) this.#properties.set(key, property);
      else this.#properties.delete(key);
      this.#changeable = undefined;
    }
  }

  /** Puts back what was under the key. False if the object does not allow it. */
  undo(key: PropertyKey): boolean {
    if (key === PROTOTYPE) return Reflect.setPrototypeOf(this.target, this.#prototype);
    if (key !== ENTRIES) return setProperty(this.target, key, this.#properties.get(key));
    const collection = this.target as Collection;
    const entries = this.#entries ?? [];
    collection.clear();
    if (collection instanceof Set) for (const entry of entries) collection.add(entry);
    else for (let at = 0; at < entries.length; at += 2) collection.set(entries[at], entries[at + 1]);
    return true;
  }

  #listChangeable(): Property[] {
    const changeable: Property[] = [];
    this.#properties.forEach((descriptor, key) => {
      if ((descriptor.writable || descriptor.configurable) && this.#counts(key)) changeable.push({ key, descriptor });
    });
    return changeable;
  }

  #addedAmong(keys: readonly PropertyKey[]): PropertyKey[] {
    return keys.filter((key) => !this.#properties.has(key) && this.#counts(key));
  }

  #holds(entries: readonly unknown[]): boolean {
    const now = entriesOf(this.target as Collection);
    return now.length === entries.length && now.every((entry, at) => Object.is(entry, entries[at]));
  }

  /** Whether a change under this key is a program's doing. */
  #counts(key: PropertyKey): boolean {
    if (this.#isNodes(key)) return false;
    const before = this.#properties.get(key);
    if (isPrivate(key)) return !before && !this.#isShallow;
    return !before || !this.#isShallow || typeof before.value === 'function';
  }

  #isNodes(key: PropertyKey): boolean {
    if (typeof key === 'symbol') return NODES_SYMBOL.test(key.description ?? '');
    return (key === '_events' || key === '_eventsCount') && this.target instanceof EventEmitter;
  }
}

/** Defines a property or, given none, deletes it. */
export function setProperty(target: object, key: PropertyKey, property: PropertyDescriptor | undefined): boolean {
  return property ? Reflect.defineProperty(target, key, property) : Reflect.deleteProperty(target, key);
}
