const KEY_BYTES = 16;

function hashAt(bytes: Buffer, offset: number): number {
  let hash = 0;
  for (let word = 0; word < KEY_BYTES; word += 4) {
    hash = Math.imul(hash ^ bytes.readInt32LE(offset + word), 0x9e3779b1);
    hash ^= hash >>> 15;
  }
  return hash >>> 0;
}

/** Finds the fixed-width rows that begin with a 16-byte key. It is derived in memory, and never stored. */
export class KeyIndex {
  readonly #rows: Buffer;
  readonly #width: number;
  readonly #first: Int32Array;
  readonly #next: Int32Array;

  constructor(rows: Buffer, width: number) {
    const count = rows.length / width;
    this.#rows = rows;
    this.#width = width;
    this.#first = new Int32Array(count + 1).fill(-1);
    this.#next = new Int32Array(count);
    for (let row = count - 1; row >= 0; row--) {
      const bucket = hashAt(rows, row * width) % this.#first.length;
      this.#next[row] = this.#first[bucket]!;
      this.#first[bucket] = row;
    }
  }

  find(key: Buffer): number[] {
    const found: number[] = [];
    for (let row = this.#first[hashAt(key, 0) % this.#first.length]!; row >= 0; row = this.#next[row]!) {
      const start = row * this.#width;
      if (key.compare(this.#rows, start, start + KEY_BYTES) === 0) found.push(row);
    }
    return found;
  }
}
