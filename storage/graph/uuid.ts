import { StoreError } from '../errors.ts';

export const UUID_BYTES = 16;
const UUID = /^[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12}$/i;

/** A UUID as a property value. A plain string stays a string. */
export class Uuid {
  /** In lower case, with hyphens. */
  readonly value: string;

  constructor(text: string) {
    const value = canonicalUuid(text);
    if (value === undefined) throw new StoreError('INVALID_VALUE', 'a UUID is 8-4-4-4-12 hexadecimal digits');
    this.value = value;
  }

  toString(): string {
    return this.value;
  }

  toJSON(): string {
    return this.value;
  }
}

export function canonicalUuid(given: unknown): string | undefined {
  const text = given instanceof Uuid ? given.value : given;
  return typeof text === 'string' && UUID.test(text) ? text.toLowerCase() : undefined;
}

/** Takes a canonical UUID. Every lookup comes through here, and Buffer's own hex decoding is several times slower. */
export function writeUuid(bytes: Buffer, uuid: string, offset: number): Buffer {
  const digit = (at: number): number => (uuid.charCodeAt(at) & 15) + 9 * (uuid.charCodeAt(at) >> 6);
  for (let at = 0, end = offset; at < uuid.length; at += 2) {
    if (uuid[at] === '-') at++;
    bytes[end++] = 16 * digit(at) + digit(at + 1);
  }
  return bytes;
}

export function uuidToBytes(uuid: string): Buffer {
  return writeUuid(Buffer.allocUnsafe(UUID_BYTES), uuid, 0);
}

export function uuidAt(bytes: Buffer, offset: number): string {
  const hex = bytes.toString('hex', offset, offset + UUID_BYTES);
  return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-${hex.slice(12, 16)}-${hex.slice(16, 20)}-${hex.slice(20)}`;
}
