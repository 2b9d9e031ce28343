/**
 * Crash states differ from what `setup` left in a few pages, and a view's logs tell in which. So the rest
 * is built once, and is the same buffers in every state: comparing those costs nothing.
 */
import type { FileRecord } from '../../faults/disk/file-record.ts';
import { LogView } from '../../faults/disk/log-view.ts';
import { indexBefore } from '../../faults/disk/versions.ts';
import { PAGE, ROOT, type Inode, type View } from '../../faults/disk/view.ts';
import { CHUNK } from '../real-folder.ts';

const ZEROS = Buffer.alloc(CHUNK);

/** What `setup` wrote, as of how many of the file's changes. */
const prepared = new WeakMap<FileRecord | Inode, { readonly changes: number; readonly chunks: readonly Buffer[] }>();

export function isZeros(chunk: Buffer): boolean {
  return chunk === ZEROS || chunk.equals(ZEROS.subarray(0, chunk.length));
}

/** All of a file, in pieces of `CHUNK` bytes. They are shared, and must not be changed. */
export function chunksOf(view: View, file: Inode): readonly Buffer[] {
  const size = view.size(file);
  const layers = layersOf(view, file);
  if (layers?.later.length === 0) return layers.first;
  if (!layers || size <= CHUNK) return chunked(size, (offset, length) => view.read(file, offset, length));
  const written = new Set(
    layers.later.flatMap(({ pages }) => Array.from(pages.keys(), (page) => Math.floor((page * PAGE) / CHUNK))),
  );
  const gaps = layers.later.flatMap((record) => record.gaps);
  return chunked(size, (offset, length) => {
    const first = layers.first[offset / CHUNK] ?? ZEROS;
    const isAsPrepared = first === ZEROS || !gaps.some(({ start, end }) => start < offset + length && end > offset);
    return isAsPrepared && length === first.length && !written.has(offset / CHUNK)
      ? first
      : view.read(file, offset, length);
  });
}

function chunked(size: number, read: (offset: number, length: number) => Buffer): Buffer[] {
  const chunks: Buffer[] = [];
  for (let offset = 0; offset < size; offset += CHUNK) chunks.push(read(offset, Math.min(CHUNK, size - offset)));
  return chunks;
}

/** The file in the first log, and its changes in the later ones. Nothing, where a view is more than logs. */
function layersOf(view: View, file: Inode): { first: readonly Buffer[]; later: FileRecord[] } | undefined {
  const later: FileRecord[] = [];
  for (let layer = view; layer instanceof LogView; layer = layer.base) {
    const record = layer.log.files.get(file.id);
    const isFirst = layer.log.firstId === ROOT.id + 1 && !('fork' in layer);
    if (isFirst) return { first: record || file.id < ROOT.id ? preparedChunks(layer, file, record) : [], later };
    if (record) later.push(record);
  }
  return undefined;
}

/** A real file that is read through has bytes, although `setup` never wrote it. */
function preparedChunks(view: LogView, file: Inode, record: FileRecord | undefined): readonly Buffer[] {
  const changes = record ? indexBefore(record.changes, view.cut) : 0;
  const known = prepared.get(record ?? file);
  if (known?.changes === changes) return known.chunks;
  const chunks = chunked(view.size(file), (offset, length) => {
    const chunk = view.read(file, offset, length);
    return chunk.equals(ZEROS) ? ZEROS : chunk;
  });
  prepared.set(record ?? file, { changes, chunks });
  return chunks;
}
