/** The bytes of all files together. Past this the real files are read instead. */
const MOST_BYTES = 2 ** 26;
const BYTES_PER_NOTE = 200;

/** What has been written to a file off the disk since it was made or emptied. */
export interface Staged {
  writes: { readonly start: number; readonly bytes: Buffer }[] | undefined;
  size: number;
}

/**
 * Remembers the files that the subject makes off the disk. The kernel may copy one onto the disk without showing the
 * bytes, and by the time that the trace is read, the file may be gone or changed.
 */
export class Staging {
  readonly #byPath = new Map<string, Staged>();
  #room = MOST_BYTES;

  /** `isEmpty` says that the opening made the file, or emptied it. */
  opened(path: string | undefined, isEmpty: boolean): Staged | undefined {
    const known = path === undefined ? undefined : this.#byPath.get(path);
    if (!isEmpty) return known;
    const staged = Object.assign(known ?? {}, { writes: [], size: 0 });
    if (path !== undefined) this.#byPath.set(path, staged);
    return staged;
  }

  /** Without `to`, the name was removed. */
  moved(from: string, to?: string): void {
    const staged = this.#byPath.get(from);
    this.#byPath.delete(from);
    if (to === undefined) return;
    if (staged) this.#byPath.set(to, staged);
    else this.#byPath.delete(to);
  }

  write(staged: Staged, start: number, bytes: Buffer): void {
    this.#room -= bytes.length + BYTES_PER_NOTE;
    if (this.#room < 0) forget(staged);
    staged.writes?.push({ start, bytes });
    staged.size = Math.max(staged.size, start + bytes.length);
  }
}

/** For a file that changes by more than plain writes. */
export function forget(staged: Staged | undefined): void {
  if (staged) staged.writes = undefined;
}

export function stagedBytes(staged: Staged | undefined, offset: number, length: number): Buffer | undefined {
  if (!staged?.writes || offset + length > staged.size) return undefined;
  const found = Buffer.alloc(length);
  for (const { start, bytes } of staged.writes) {
    if (start >= offset + length || start + bytes.length <= offset) continue;
    bytes.copy(found, Math.max(0, start - offset), Math.max(0, offset - start));
  }
  return found;
}
