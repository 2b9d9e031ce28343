import { hash } from 'node:crypto';
import { StoreError } from '../errors.ts';
import { KeyIndex } from '../graph/key-index.ts';

/** Proof that a transaction committed. Every exact retry gets an equal one. */
export interface Receipt {
  readonly id: string;
  /** 1 for the store's first transaction, and one more for each after it. */
  readonly sequence: number;
  /** The generation that first held the transaction. */
  readonly generation: number;
  /** Milliseconds since 1970, from the store's clock. */
  readonly timestamp: number;
  readonly mutations: number;
  readonly path: 'delta' | 'parquet';
}

export interface Entry {
  readonly receipt: Receipt;
  /** The digest of the transaction's mutations. */
  readonly content: string;
}

const HEADER = Buffer.from('PCRC\x01\0\0\0', 'latin1');
const WIDTH = 56;
const AT = { content: 16, generation: 32, timestamp: 40, mutations: 48, path: 52 } as const;

function keyOf(id: string): Buffer {
  return hash('sha256', id, 'buffer').subarray(0, 16);
}

/** The receipts of the base, as the fixed-width rows of their file, and those of the runs after it. */
export class Receipts {
  readonly #rows: Buffer;
  readonly #recent = new Map<string, Entry>();
  #index: KeyIndex | undefined;

  constructor(file: Buffer = HEADER) {
    if (!file.subarray(0, 4).equals(HEADER.subarray(0, 4)) || file.length % WIDTH !== HEADER.length) {
      throw new StoreError('BASE_INVALID', 'receipts.bin is not a table of receipts');
    }
    if (!file.subarray(0, HEADER.length).equals(HEADER)) {
      throw new StoreError(
        'UNSUPPORTED_VERSION',
        `receipts.bin has version ${file.readUInt32LE(4)}; this release reads 1`,
      );
    }
    this.#rows = file.subarray(HEADER.length);
  }

  /** Rows of zeros, which no id finds. They keep the sequence where the receipts are lost. */
  static blank(count: number): Receipts {
    return new Receipts(Buffer.concat([HEADER, Buffer.alloc(count * WIDTH)]));
  }

  /** How many receipts a file of this length has room for. */
  static countIn(fileBytes: number): number {
    return Math.max(0, Math.floor((fileBytes - HEADER.length) / WIDTH));
  }

  get count(): number {
    return this.#rows.length / WIDTH + this.#recent.size;
  }

  add(entry: Entry): void {
    this.#recent.set(entry.receipt.id, entry);
  }

  find(id: string): Entry | undefined {
    const recent = this.#recent.get(id);
    if (recent || this.#rows.length === 0) return recent;
    const [index] = (this.#index ??= new KeyIndex(this.#rows, WIDTH)).find(keyOf(id));
    if (index === undefined) return undefined;
    const row = this.#rows.subarray(index * WIDTH);
    const receipt: Receipt = {
      id,
      sequence: index + 1,
      generation: Number(row.readBigInt64LE(AT.generation)),
      timestamp: Number(row.readBigInt64LE(AT.timestamp)),
      mutations: row.readUInt32LE(AT.mutations),
      path: row.readUInt32LE(AT.path) === 0 ? 'delta' : 'parquet',
    };
    return { receipt, content: row.toString('hex', AT.content, AT.generation) };
  }

  /** The file for a new base: all these receipts, then `more`. */
  encode(more: readonly Entry[]): Buffer {
    const entries = [...this.#recent.values(), ...more];
    const rows = Buffer.alloc(entries.length * WIDTH);
    entries.forEach(({ receipt, content }, index) => {
      const row = rows.subarray(index * WIDTH);
      keyOf(receipt.id).copy(row);
      row.write(content, AT.content, 'hex');
      row.writeBigInt64LE(BigInt(receipt.generation), AT.generation);
      row.writeBigInt64LE(BigInt(receipt.timestamp), AT.timestamp);
      row.writeUInt32LE(receipt.mutations, AT.mutations);
      row.writeUInt32LE(receipt.path === 'delta' ? 0 : 1, AT.path);
    });
    return Buffer.concat([HEADER, this.#rows, rows]);
  }
}
