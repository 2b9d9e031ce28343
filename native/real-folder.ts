import * as fs from 'node:fs';
import type { Inode, View } from '../faults/disk/view.ts';

const CHUNK = 64 * 1024;
const sharedChunk = Buffer.allocUnsafe(CHUNK);

/** A byte string in the form that `node:fs` takes without re-encoding it. */
export function realPath(path: string): Buffer {
  return Buffer.from(path, 'latin1');
}

export function byteString(path: string): string {
  return Buffer.from(path).toString('latin1');
}

export function entriesOf(path: string): string[] {
  return fs.readdirSync(realPath(path), 'latin1');
}

export function* chunksOf(view: View, file: Inode): Generator<{ offset: number; bytes: Buffer }> {
  const size = view.size(file);
  for (let offset = 0; offset < size; offset += CHUNK) {
    yield { offset, bytes: view.read(file, offset, Math.min(CHUNK, size - offset)) };
  }
}

/** Whether a real file of the same size holds the view's bytes. */
export function holdsSameBytes(view: View, file: Inode, real: Buffer): boolean {
  const descriptor = fs.openSync(real, 'r');
  try {
    for (const { offset, bytes } of chunksOf(view, file)) {
      const length = fs.readSync(descriptor, sharedChunk, 0, bytes.length, offset);
      if (!bytes.equals(sharedChunk.subarray(0, length))) return false;
    }
    return true;
  } finally {
    fs.closeSync(descriptor);
  }
}
