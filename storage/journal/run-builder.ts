import { replayCharge } from '../limits.ts';
import type { Limits } from '../limits.ts';
import { encodeFrame, FRAME_HEAD_BYTES, frameLength, renumberFrames } from './frames.ts';
import { encodeChange, encodeHeader, encodeTransaction } from './records.ts';
import type { ChangeRecord, RunHeader, TransactionRecord } from './records.ts';

/** Where a new run stands in its generation. */
export interface RunPosition extends Omit<RunHeader, 'records'> {
  /** The replay charge of the runs before it. */
  readonly charged: number;
}

/** Fills one run, and so decides which transactions are eligible for a delta: those that fit. */
export class RunBuilder {
  readonly #position: RunPosition;
  readonly #limits: Limits;
  readonly #frames: Buffer[] = [];
  #bytes = 0;

  constructor(position: RunPosition, limits: Limits) {
    this.#position = position;
    this.#limits = limits;
  }

  get records(): number {
    return this.#frames.length;
  }

  /** Adds the whole transaction, or nothing if that would pass a limit. */
  tryAdd(transaction: TransactionRecord, changes: readonly ChangeRecord[]): boolean {
    const { maxRuns, maxRunRecords, maxRecordBytes, maxRunBytes, maxReplayBytes } = this.#limits;
    const records = this.records + 1 + transaction.rows;
    if (this.#position.ordinal > maxRuns || records > maxRunRecords) return false;
    const headerBytes = FRAME_HEAD_BYTES + encodeHeader({ ...this.#position, records }).length;
    const frames: Buffer[] = [];
    let bytes = this.#bytes;
    for (let at = 0; at <= changes.length; at++) {
      const payload = at === 0 ? encodeTransaction(transaction) : encodeChange(changes[at - 1]!);
      const size = FRAME_HEAD_BYTES + payload.length;
      bytes += size;
      if (size > maxRecordBytes || headerBytes + bytes > maxRunBytes) return false;
      frames.push(encodeFrame(this.records + 1 + at, payload));
    }
    if (this.#position.charged + replayCharge(headerBytes + bytes, records) > maxReplayBytes) return false;
    for (const frame of frames) this.#frames.push(frame);
    this.#bytes = bytes;
    return true;
  }

  finish(): Buffer {
    return Buffer.concat([encodeFrame(0, encodeHeader({ ...this.#position, records: this.records })), ...this.#frames]);
  }
}

/** One run with the records of several, in order. */
export function joinRuns(header: RunHeader, runs: readonly Buffer[]): Buffer {
  const records = runs.map((run) => run.subarray(frameLength(run, 0)));
  return renumberFrames(Buffer.concat([encodeFrame(0, encodeHeader(header)), ...records]));
}
