import { isDate } from 'node:util/types';
import { O_APPEND, O_CREAT, O_EXCL, O_RDONLY, O_RDWR, O_SYNC, O_TRUNC, O_WRONLY } from '../kernel/flags.ts';
import { locate, type NameEncoding, type SimulatedPath } from './locate.ts';
import { NANOSECONDS_IN_A_TICK } from './quirks.ts';

/** Thrown for arguments that Node rejects. The caller then asks Node for its own error, which differs by version. */
export const REJECTED: unique symbol = Symbol('rejected arguments');

export function expect(isValid: boolean): asserts isValid {
  if (!isValid) throw REJECTED;
}

const LETTER_FLAGS: Record<string, number> = {
  w: O_CREAT | O_TRUNC,
  a: O_CREAT | O_APPEND,
  x: O_EXCL,
  s: O_SYNC,
};
const FLAGS = new Map<unknown, number>(
  ['r', 'rs', 'sr', 'w', 'wx', 'xw', 'a', 'ax', 'xa', 'as', 'sa'].flatMap((letters) => {
    const flags = letters.split('').reduce((all, letter) => all | (LETTER_FLAGS[letter] ?? 0), 0);
    return [
      [letters, flags | (letters.includes('r') ? O_RDONLY : O_WRONLY)],
      [`${letters}+`, flags | O_RDWR],
    ];
  }),
);

export interface CallOptions {
  readonly encoding?: NameEncoding;
  readonly signal?: AbortSignal;
  readonly [other: string]: unknown;
}

const NO_OPTIONS: CallOptions = {};

export function optionsOf(value: unknown): CallOptions {
  if (value == null || typeof value === 'function') return NO_OPTIONS;
  const options = (typeof value === 'string' ? { encoding: value } : value) as CallOptions;
  expect(typeof options === 'object');
  const { encoding, signal } = options;
  expect(!encoding || encoding === 'buffer' || Buffer.isEncoding(encoding));
  expect(signal === undefined || (typeof signal === 'object' && signal !== null && 'aborted' in signal));
  return options;
}

/** For the calls that take no encoding in place of their options. */
export function settingsOf(value: unknown): CallOptions {
  expect(value === undefined || (typeof value === 'object' && value !== null && !Array.isArray(value)));
  return (value ?? NO_OPTIONS) as CallOptions;
}

export function simulatedPath(value: unknown): SimulatedPath {
  const path = locate(value);
  expect(path !== undefined);
  return path;
}

export function flagsOf(value: unknown): number {
  const flags = typeof value === 'number' ? value : FLAGS.get(value ?? 'r');
  expect(flags !== undefined && flags === (flags | 0));
  return flags;
}

export function opensForWriting(value: unknown): boolean {
  return (
    ((typeof value === 'number' ? value : (FLAGS.get(value) ?? 0)) & (O_WRONLY | O_RDWR | O_CREAT | O_TRUNC)) !== 0
  );
}

export function modeOf(value: unknown, otherwise?: number): number {
  const mode = typeof value === 'string' && /^[0-7]+$/.test(value) ? Number.parseInt(value, 8) : (value ?? otherwise);
  return integer(mode, 0, 2 ** 32 - 1);
}

/** The mode of access or copyFile: three bits. */
export function smallModeOf(value: unknown): number {
  return integer(typeof value === 'number' ? Math.trunc(value) : (value ?? 0), 0, 7);
}

export function integer(
  value: unknown,
  least: number = Number.MIN_SAFE_INTEGER,
  most: number = Number.MAX_SAFE_INTEGER,
): number {
  expect(typeof value === 'number' && Number.isInteger(value) && value >= least && value <= most);
  return value;
}

export function boolean(value: unknown, otherwise = false): boolean {
  expect(value === undefined || typeof value === 'boolean');
  return value ?? otherwise;
}

/** In milliseconds, from seconds or a date. libuv drops what is finer than its tick. */
export function timeOf(value: unknown): number {
  expect(isDate(value) || Number.isFinite(value) || (typeof value === 'string' && !Number.isNaN(Number(value))));
  const isNow = typeof value === 'number' && value < 0;
  const seconds = isNow ? Date.now() / 1000 : isDate(value) ? value.getTime() / 1000 : Number(value);
  const whole = Math.trunc(seconds);
  const nanoseconds = Math.trunc((seconds - whole) * 1e9);
  return whole * 1000 + (nanoseconds - (nanoseconds % NANOSECONDS_IN_A_TICK)) / 1e6;
}

export function bytesIn(view: ArrayBufferView): Uint8Array {
  return view instanceof Uint8Array ? view : new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
}
