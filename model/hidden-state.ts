/** Deep equality sees own enumerable fields. A state that keeps content elsewhere can differ without anyone seeing it. */
import { types } from 'node:util';

const PRIVATE_NAME = /\.#[\p{ID_Start}_$]/u;

/** Describes the first part of a value that a fingerprint leaves out, such as `the getter Page.body`. */
export function hiddenPartOf(value: unknown, seen: Set<object> = new Set()): string | undefined {
  if (typeof value === 'function') return `the function ${value.name || 'with no name'}`;
  if (typeof value !== 'object' || value === null || seen.has(value) || ArrayBuffer.isView(value)) return undefined;
  seen.add(value);
  // A class with `toJSON` has said what its content is, and that is compared.
  if ('toJSON' in value && typeof value.toJSON === 'function') return undefined;
  const isCollection = Array.isArray(value) || types.isMap(value) || types.isSet(value);
  const own = isCollection || types.isNativeError(value) || types.isRegExp(value) ? undefined : hiddenBy(value);
  if (own) return own;
  for (const member of isCollection ? value : Object.values(value)) {
    const hidden = hiddenPartOf(member, seen);
    if (hidden) return hidden;
  }
  return undefined;
}

function hiddenBy(object: object): string | undefined {
  if (types.isBoxedPrimitive(object) || types.isAnyArrayBuffer(object)) return undefined;
  const classes = prototypesOf(object);
  const name = object.constructor?.name || 'Object';
  for (const key of Reflect.ownKeys(object)) {
    const isCompared =
      Object.prototype.propertyIsEnumerable.call(object, key) && (typeof key === 'string' || !classes[0]);
    if (!isCompared) return `the field ${String(key)} of ${name}`;
  }
  for (const prototype of classes) {
    const getter = Object.entries(Object.getOwnPropertyDescriptors(prototype)).find(([, it]) => 'get' in it);
    if (getter) return `the getter ${name}.${getter[0]}`;
    // Reflection cannot see a private field, but no code can use one without naming it in its class.
    if (PRIVATE_NAME.test(String(prototype.constructor))) return `the private fields of ${name}`;
  }
  return undefined;
}

/** Without `Object.prototype`, of whichever realm. */
function prototypesOf(object: object): object[] {
  const prototypes: object[] = [];
  for (let next = Object.getPrototypeOf(object); next; next = Object.getPrototypeOf(next)) prototypes.push(next);
  return prototypes.slice(0, -1);
}
