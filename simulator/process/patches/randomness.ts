import crypto from 'node:crypto';
import type { VirtualProcess } from '../virtual-process.ts';
import { type AnyFunction, patch, type Virtual } from './patch.ts';
import { startImmediate } from './timers.ts';

// Node's own function checks the arguments, and what it drew is then overwritten.

function fill<T>(boot: VirtualProcess, target: T, offset = 0, size?: number): T {
  const view = ArrayBuffer.isView(target) ? target : new Uint8Array(target as ArrayBuffer);
  const width = (view as Uint8Array).BYTES_PER_ELEMENT ?? 1;
  const bytes = view instanceof Uint8Array ? view : new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
  const end = size === undefined ? bytes.length : (offset + size) * width;
  for (let at = offset * width; at < end; at++) bytes[at] = boot.random() * 256;
  return target;
}

const bytes: Virtual = (boot, args, original) => fill(boot, original(...args));

/** Some packages call this for every id, where Node's own draw would be most of the cost. */
const newBytes: Virtual = (boot, [size], original) =>
  fill(boot, typeof size === 'number' && size >= 0 && size <= 1024 ? Buffer.alloc(size) : original(size));

const range: Virtual = (boot, args, original) =>
  fill(boot, original(...args), args[1] as number | undefined, args[2] as number | undefined);

const integer: Virtual = (boot, args, original) => {
  original(...args);
  const [low, high] = (args[1] === undefined ? [0, args[0]] : args) as [number, number];
  return low + Math.floor(boot.random() * (high - low));
};

const uuid: Virtual = (boot) => {
  const id = fill(boot, Buffer.alloc(16));
  id[6] = (id.readUInt8(6) & 0x0f) | 0x40;
  id[8] = (id.readUInt8(8) & 0x3f) | 0x80;
  return id.toString('hex').replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
};

/** Adds the form that takes a callback. */
function orCallback(virtual: Virtual, synchronous?: AnyFunction): Virtual {
  return (boot, args, original) => {
    const callback = args.at(-1);
    if (typeof callback !== 'function') return virtual(boot, args, original);
    const value = virtual(boot, args.slice(0, -1), synchronous ?? original);
    startImmediate(boot, () => callback(null, value));
    return undefined;
  };
}

export function patchRandomness(): void {
  patch(Math, 'random', (boot) => boot.random());
  patch(crypto, 'randomFill', orCallback(range, crypto.randomFillSync as AnyFunction));
  patch(crypto, 'randomFillSync', range);
  patch(crypto, 'randomBytes', orCallback(newBytes));
  patch(crypto, 'randomInt', orCallback(integer));
  patch(crypto, 'randomUUID', uuid);
  // Reading this deprecated alias could warn, and temporary-file packages still call it.
  Object.defineProperty(crypto, 'pseudoRandomBytes', { value: crypto.randomBytes, writable: true, configurable: true });
  const webCrypto = Object.getPrototypeOf(crypto.webcrypto) as object;
  patch(webCrypto, 'getRandomValues', bytes);
  patch(webCrypto, 'randomUUID', uuid);
}
