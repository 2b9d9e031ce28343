import { hash } from 'node:crypto';
import { types } from 'node:util';
import { CannotCheck } from '../base/cannot-check.ts';

/** A value hides its content, so two that differ would compare as equal. */
export function notComparable(what: string): CannotCheck {
  return new CannotCheck(`A state holds ${what}.`, 'Have `read` and the model return plain data, fully awaited.');
}

const LONGEST_UNHASHED = 256;

/**
 * Equal for values that are deeply equal. Prototypes do not count, since each reboot has its own copy of every class.
 * With `opaque`, a value whose content cannot be seen counts as its type instead of being refused.
 */
export function fingerprint(value: unknown, opaque = false): string {
  const text = describe(value, [], opaque);
  return text.length > LONGEST_UNHASHED ? `#${text.length}:${hash('sha1', text, 'base64')}` : text;
}

/** Roughly how many bytes the value behind a fingerprint takes. */
export function weightOf(key: string): number {
  return key.startsWith('#') ? Number.parseInt(key.slice(1)) : key.length;
}

function describe(value: unknown, above: object[], opaque: boolean): string {
  switch (typeof value) {
    case 'string':
      // Hashing would turn every lone surrogate into the same character.
      return value.isWellFormed() ? `${value.length}'${value}` : JSON.stringify(value);
    case 'number':
      return Object.is(value, -0) ? '-0' : `${value}`;
    case 'bigint':
      return `${value}n`;
    case 'function':
      return `function ${JSON.stringify(value.name)}`;
    case 'object':
      break;
    default:
      return String(value);
  }
  if (value === null) return 'null';
  if (above.includes(value)) return `^${above.indexOf(value)}`;
  above.push(value);
  const text = describeObject(value, (inner) => describe(inner, above, opaque), opaque);
  above.pop();
  return text;
}

function describeObject(value: object, inner: (value: unknown) => string, opaque: boolean): string {
  if (Array.isArray(value)) {
    let text = '[';
    for (const item of value) text += `${inner(item)},`;
    const keys = Object.keys(value);
    return `${text}]${keys.length > value.length ? describeFields(value, keys.slice(value.length), inner) : ''}`;
  }
  const prototype: object | null = Object.getPrototypeOf(value);
  const isPlain = prototype === null || Object.getPrototypeOf(prototype) === null;
  const builtIn = isPlain ? undefined : describeBuiltIn(value, inner);
  if (builtIn !== undefined) return builtIn;

  const keys = Object.keys(value);
  const toJson = !isPlain && 'toJSON' in value && typeof value.toJSON === 'function' ? value.toJSON : undefined;
  if (!isPlain && (keys.length === 0 || types.isPromise(value))) {
    if (toJson) return `json ${inner(toJson.call(value))}`;
    const type = value.constructor?.name || 'object';
    if (opaque) return type;
    throw notComparable(`an object (${type}) whose content cannot be compared`);
  }
  // A class keeps its workings under symbols, but in a plain object they are data.
  const fields = describeFields(value, keys, inner) + (isPlain ? describeSymbols(value, inner) : '');
  // Private fields show only through `toJSON`.
  const json: unknown = toJson?.call(value);
  if (json === undefined) return fields;
  const showsMore = typeof json !== 'object' || Object.keys(json ?? {}).some((key) => !keys.includes(key));
  return showsMore ? `${fields} json ${inner(json)}` : fields;
}

function describeFields(value: object, keys: string[], inner: (value: unknown) => string): string {
  let text = '{';
  for (const key of keys.sort()) text += `${JSON.stringify(key)}:${inner((value as Record<string, unknown>)[key])},`;
  return `${text}}`;
}

function describeSymbols(value: object, inner: (value: unknown) => string): string {
  let text = '';
  for (const key of Object.getOwnPropertySymbols(value)) {
    if (Object.prototype.propertyIsEnumerable.call(value, key))
      text += `${String(key)}:${inner(Reflect.get(value, key))},`;
  }
  return text;
}

function describeBuiltIn(value: object, inner: (value: unknown) => string): string | undefined {
  if (ArrayBuffer.isView(value)) {
    const bytes = Buffer.from(value.buffer, value.byteOffset, value.byteLength);
    return `${Object.prototype.toString.call(value)}(${bytes.toString('base64')})`;
  }
  if (types.isAnyArrayBuffer(value)) return `ArrayBuffer(${Buffer.from(value).toString('base64')})`;
  if (types.isMap(value)) return `Map(${Array.from(value, inner).sort().join()})`;
  if (types.isSet(value)) return `Set(${Array.from(value, inner).sort().join()})`;
  if (types.isDate(value)) return `Date(${value.getTime()})`;
  if (types.isRegExp(value)) return `RegExp(${inner(String(value))})`;
  if (types.isBoxedPrimitive(value)) return `Boxed(${inner(value.valueOf())})`;
  if (value instanceof Error || types.isNativeError(value))
    return `Error(${inner([value.name, value.message, Object.entries(value)])})`;
  return undefined;
}
