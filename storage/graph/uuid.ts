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

export function uuidToBytes(uuid: string): Buffer {
  return Buffer.from(uuid.replaceAll('-', ''), 'hex');
}

export function uuidAt(bytes: Buffer, offset: number): string {
  const hex = bytes.toString('hex', offset, offset + UUID_BYTES);
  return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-${hex.slice(12, 16)}-${hex.slice(16, 20)}-${hex.slice(20)}`;
}
