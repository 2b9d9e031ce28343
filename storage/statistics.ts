import { channel } from 'node:diagnostics_channel';
import type { StoreErrorCode } from './errors.ts';

/** Sent on `powercut:store:commit`: once for each publication, and once for each retried or rejected transaction. */
export interface CommitStatistics {
  readonly outcome: 'committed' | 'retried' | 'rejected' | 'failed';
  readonly code?: StoreErrorCode | undefined;
  readonly path: 'delta' | 'parquet' | 'none';
  /** Present if the publication wrote a damaged generation again from memory. */
  readonly repair?: true;
  readonly transactions: number;
  readonly rows: number;
  /** Bytes of new files, the manifest included. */
  readonly bytes: number;
  /** Runs in the generation afterwards. */
  readonly runs: number;
  /** The most memory charged at once: the base tables, new files and the replay charge of the runs. */
  readonly peakMemoryBytes: number;
}

/** Sent on `powercut:store:replay` whenever a generation is read from disk. */
export interface ReplayStatistics {
  readonly outcome: 'opened' | 'refused';
  readonly code?: StoreErrorCode | undefined;
  readonly path: 'base' | 'delta';
  /** Records replayed. */
  readonly rows: number;
  /** Bytes read and hashed. */
  readonly bytes: number;
  readonly runs: number;
  readonly peakMemoryBytes: number;
}

const commits = channel('powercut:store:commit');
const replays = channel('powercut:store:replay');

function publishLater(statistics: CommitStatistics): void {
  void Promise.resolve().then(() => commits.publish(statistics));
}

export function reportCommit(statistics: CommitStatistics): void {
  // Later, so that a subscriber that calls the store never finds it in the middle of a publication.
  if (commits.hasSubscribers) publishLater(statistics);
}

export function reportReplay(statistics: ReplayStatistics): void {
  replays.publish(statistics);
}
