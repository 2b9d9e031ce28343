// Reads what is left of a damaged run. Every frame has its own checksums, and every record names its transaction.
import { intactFrames } from './frames.ts';
import { decodeChange, decodeHeader, decodeTransaction } from './records.ts';
import type { ChangeRecord, RunHeader, TransactionRecord } from './records.ts';

export interface Scavenged extends TransactionRecord {
  /** All of them, or nothing if one is lost. */
  readonly changes: readonly ChangeRecord[] | undefined;
}

export interface Remains {
  readonly header: RunHeader | undefined;
  readonly transactions: readonly Scavenged[];
  /** Whether the file is a run with nothing wrong in it. */
  readonly flawless: boolean;
}

function decoded<T>(decode: (payload: Buffer) => T, payload: Buffer | undefined): T | undefined {
  try {
    return payload && decode(payload);
  } catch {
    return undefined;
  }
}

export function scavengeRun(bytes: Buffer): Remains {
  const { frames, gapless } = intactFrames(bytes);
  const payloads = new Map(frames.map(({ order, payload }) => [order, payload]));
  const changesOf = ({ receipt, rows }: TransactionRecord, order: number): ChangeRecord[] | undefined => {
    const changes: ChangeRecord[] = [];
    while (changes.length < rows) {
      const change = decoded(decodeChange, payloads.get(order + 1 + changes.length));
      if (change?.sequence !== receipt.sequence) return undefined;
      changes.push(change);
    }
    return changes;
  };
  const transactions: Scavenged[] = [];
  let next = 1;
  for (const order of [...payloads.keys()].sort((a, b) => a - b)) {
    const record = order < next ? undefined : decoded(decodeTransaction, payloads.get(order));
    if (!record) continue;
    transactions.push({ ...record, changes: changesOf(record, order) });
    next = order + 1 + record.rows;
  }
  const header = decoded(decodeHeader, payloads.get(0));
  const flawless = gapless && header?.records === frames.length - 1 && frames.every(({ order }, at) => order === at);
  return { header, transactions, flawless };
}
