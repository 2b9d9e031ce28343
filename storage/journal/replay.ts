import { StoreError } from '../errors.ts';
import { applyChange } from '../graph/apply.ts';
import type { Graph } from '../graph/graph.ts';
import { enforce } from '../limits.ts';
import type { Limits } from '../limits.ts';
import { checkOrder, decodeFrames } from './frames.ts';
import type { Frame } from './frames.ts';
import type { Receipts } from './receipts.ts';
import { decodeChange, decodeHeader, decodeTransaction } from './records.ts';
import type { RunHeader } from './records.ts';

/** A run whose frames are whole, in order and complete. */
export interface Run {
  readonly path: string;
  readonly bytes: Buffer;
  readonly header: RunHeader;
  readonly payloads: readonly Buffer[];
}

function orInvalid<T>(what: () => string, work: () => T): T {
  try {
    return work();
  } catch {
    // The cause is left out, since it can quote the data.
    throw new StoreError('RUN_INVALID', what());
  }
}

export function parseRun(bytes: Buffer, path: string, limits: Limits): Run {
  const frames: Frame[] = [];
  for (const frame of decodeFrames(bytes, path, limits)) {
    enforce(limits, 'maxRunRecords', frames.push(frame) - 1, `records in ${path}`);
  }
  if (frames.length === 0) throw new StoreError('RUN_TRUNCATED', `${path} is empty`);
  checkOrder(
    frames.map(({ order }) => order),
    0,
    `the frames of ${path}`,
  );
  const header = orInvalid(
    () => `${path} has a malformed header`,
    () => decodeHeader(frames[0]!.payload),
  );
  const payloads = frames.slice(1).map(({ payload }) => payload);
  if (payloads.length !== header.records) {
    const code = payloads.length < header.records ? 'RUN_TRUNCATED' : 'RUN_INVALID';
    throw new StoreError(code, `${path} holds ${payloads.length} records, not ${header.records}`);
  }
  return { path, bytes, header, payloads };
}

/** Requires each run to follow the one before it, on this base. `digests` are the runs' own. */
export function checkChain(runs: readonly Run[], base: string, digests: readonly string[]): void {
  const foreign = runs.find(({ header }) => header.base !== base);
  if (foreign) throw new StoreError('RUN_FOREIGN', `${foreign.path} was written for another base`);
  checkOrder(
    runs.map(({ header }) => header.ordinal),
    1,
    'the runs',
  );
  runs.forEach(({ path, header }, at) => {
    if (header.predecessor === (digests[at - 1] ?? base)) return;
    throw new StoreError('RUN_FOREIGN', `${path} was written after another run`);
  });
}

/** Whether `runs` begin with all the records of `earlier`, however those have since been joined. */
export function continues(runs: readonly Run[], earlier: readonly Buffer[], limits: Limits): boolean {
  const same = earlier.findIndex((bytes, at) => !runs[at]?.bytes.equals(bytes));
  if (same < 0) return true;
  const later = runs.slice(same).flatMap(({ payloads }) => payloads);
  const known = earlier.slice(same).flatMap((bytes) => parseRun(bytes, 'a known run', limits).payloads);
  return known.every((payload, at) => later[at]?.equals(payload));
}

/** Applies the run's records from the one at `first` on. */
export function replayRun({ path, payloads }: Run, first: number, draft: Graph, receipts: Receipts): void {
  let next = first;
  const expect = (holds: boolean): void => {
    if (!holds) throw new Error('inconsistent record');
  };
  orInvalid(
    () => `${path}, record ${next}: it is malformed, or does not fit the state before it`,
    () => {
      while (next < payloads.length) {
        const { receipt, content, rows } = decodeTransaction(payloads[next++]!);
        receipts.add({ receipt, content });
        expect(receipt.sequence === receipts.count);
        for (let row = 0; row < rows; row++) {
          const { sequence, mutation, timestamp, table, surrogate, change } = decodeChange(payloads[next++]!);
          expect(sequence === receipt.sequence && timestamp === receipt.timestamp && mutation < receipt.mutations);
          applyChange(draft, change, timestamp, (_, found) =>
            expect(found.table === table && found.surrogate === surrogate),
          );
        }
      }
    },
  );
}
