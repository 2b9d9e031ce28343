import { crc32 } from 'node:zlib';
import { StoreError } from '../errors.ts';
import { enforce } from '../limits.ts';
import type { Limits } from '../limits.ts';

export const RUN_VERSION = 1;

// A frame is: checksum of the rest of the head, version, order, payload length, checksum of the payload, payload.
// The head has its own checksum so that a damaged length is never mistaken for a torn tail.
const AT = { version: 4, order: 8, length: 12, checksum: 16 } as const;
export const FRAME_HEAD_BYTES = 20;

export interface Frame {
  readonly order: number;
  readonly payload: Buffer;
}

export function encodeFrame(order: number, payload: Uint8Array): Buffer {
  const frame = Buffer.allocUnsafe(FRAME_HEAD_BYTES + payload.length);
  frame.writeUInt32LE(RUN_VERSION, AT.version);
  frame.writeUInt32LE(order, AT.order);
  frame.writeUInt32LE(payload.length, AT.length);
  frame.writeUInt32LE(crc32(payload), AT.checksum);
  frame.writeUInt32LE(crc32(frame.subarray(AT.version, FRAME_HEAD_BYTES)), 0);
  frame.set(payload, FRAME_HEAD_BYTES);
  return frame;
}

/** The length of the frame at `start`, in bytes that are known to be whole frames. */
export function frameLength(frames: Buffer, start: number): number {
  return FRAME_HEAD_BYTES + frames.readUInt32LE(start + AT.length);
}

/** Numbers whole frames from 0, in place. Each payload keeps the checksum that it was first given. */
export function renumberFrames(frames: Buffer): Buffer {
  for (let start = 0, order = 0; start < frames.length; start += frameLength(frames, start), order++) {
    frames.writeUInt32LE(order, start + AT.order);
    frames.writeUInt32LE(crc32(frames.subarray(start + AT.version, start + FRAME_HEAD_BYTES)), start);
  }
  return frames;
}

export function* decodeFrames(bytes: Buffer, path: string, limits: Limits): Generator<Frame> {
  for (let start = 0; start < bytes.length;) {
    const where = `${path}, the frame at byte ${start}`;
    const body = start + FRAME_HEAD_BYTES;
    if (body > bytes.length) throw new StoreError('RUN_TORN', `${where}: its head is cut short`);
    if (crc32(bytes.subarray(start + AT.version, body)) !== bytes.readUInt32LE(start)) {
      const zeroed = bytes.subarray(start).every((byte) => byte === 0);
      if (zeroed) throw new StoreError('RUN_TORN', `${where}: only zeros follow`);
      throw new StoreError('RUN_CHECKSUM', `${where}: its head fails its checksum`);
    }
    const version = bytes.readUInt32LE(start + AT.version);
    if (version !== RUN_VERSION) {
      throw new StoreError(
        'UNSUPPORTED_VERSION',
        `${where}: it has version ${version}; this release reads ${RUN_VERSION}`,
      );
    }
    const length = bytes.readUInt32LE(start + AT.length);
    if (start > 0) enforce(limits, 'maxRecordBytes', FRAME_HEAD_BYTES + length, where);
    if (body + length > bytes.length) throw new StoreError('RUN_TORN', `${where}: its payload is cut short`);
    const payload = bytes.subarray(body, body + length);
    if (crc32(payload) !== bytes.readUInt32LE(start + AT.checksum)) {
      throw new StoreError('RUN_CHECKSUM', `${where}: its payload fails its checksum`);
    }
    yield { order: bytes.readUInt32LE(start + AT.order), payload };
    start = body + length;
  }
}

function intactFrameAt(bytes: Buffer, start: number): Frame | undefined {
  if (bytes.readUInt32LE(start + AT.version) !== RUN_VERSION) return undefined;
  const [body, end] = [start + FRAME_HEAD_BYTES, start + frameLength(bytes, start)];
  if (end > bytes.length || crc32(bytes.subarray(start + AT.version, body)) !== bytes.readUInt32LE(start))
    return undefined;
  const payload = bytes.subarray(body, end);
  if (crc32(payload) !== bytes.readUInt32LE(start + AT.checksum)) return undefined;
  return { order: bytes.readUInt32LE(start + AT.order), payload };
}

/** Every frame that passes its checksums, wherever it stands, and whether there is nothing else. */
export function intactFrames(bytes: Buffer): { frames: Frame[]; gapless: boolean } {
  const frames: Frame[] = [];
  let framed = 0;
  for (let start = 0; start + FRAME_HEAD_BYTES <= bytes.length;) {
    const frame = intactFrameAt(bytes, start);
    const length = frame ? FRAME_HEAD_BYTES + frame.payload.length : 0;
    if (frame) frames.push(frame);
    framed += length;
    start += length || 1;
  }
  return { frames, gapless: framed === bytes.length };
}

/** Requires `orders` to count up from `first`, and says how they fail to. */
export function checkOrder(orders: readonly number[], first: number, what: string): void {
  const wrong = orders.findIndex((order, at) => order !== first + at);
  if (wrong < 0) return;
  const expected = first + wrong;
  if (new Set(orders).size < orders.length) throw new StoreError('RUN_DUPLICATED', `${what}: one stands twice`);
  if (orders.includes(expected)) throw new StoreError('RUN_REORDERED', `${what}: number ${expected} is out of place`);
  throw new StoreError('RUN_MISSING', `${what}: number ${expected} is missing`);
}
