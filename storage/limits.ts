import { StoreError } from './errors.ts';

export interface Limits {
  /** Runs in one generation. Default 64. */
  readonly maxRuns: number;
  /** Bytes in one run. Default 16 MiB. */
  readonly maxRunBytes: number;
  /** Records in one run. Default 100,000. */
  readonly maxRunRecords: number;
  /** Bytes in one record. Default 1 MiB. */
  readonly maxRecordBytes: number;
  /** Memory charged for replaying all runs: 3 for each byte and 256 for each record. Default 256 MiB. */
  readonly maxReplayBytes: number;
  /** Bytes in all the files that opening reads and hashes. Default 2 GiB less one byte. */
  readonly maxOpenBytes: number;
  /** Bytes in a manifest. Default 4 MiB. */
  readonly maxManifestBytes: number;
  /** Bytes in a base table before compression. Default 1 GiB. */
  readonly maxTableBytes: number;
  /** Mutations in one transaction, and rows that it changes. Default 5,000,000. */
  readonly maxAffectedRows: number;
}

const MIB = 2 ** 20;

const DEFAULTS: Limits = {
  maxRuns: 64,
  maxRunBytes: 16 * MIB,
  maxRunRecords: 100_000,
  maxRecordBytes: MIB,
  maxReplayBytes: 256 * MIB,
  maxOpenBytes: 2048 * MIB - 1,
  maxManifestBytes: 4 * MIB,
  maxTableBytes: 1024 * MIB,
  maxAffectedRows: 5_000_000,
};

export function resolveLimits(given: Partial<Limits> = {}): Limits {
  const entries = Object.entries(given).filter(([, value]) => value !== undefined);
  for (const [name, value] of entries) {
    if (!Object.hasOwn(DEFAULTS, name)) {
      throw new StoreError('INVALID_ARGUMENT', `unknown limit ${name}; use ${Object.keys(DEFAULTS).join(', ')}`);
    }
    if (!isCount(value)) throw new StoreError('INVALID_ARGUMENT', `limits.${name} must be a whole number, 0 or more`);
  }
  return { ...DEFAULTS, ...Object.fromEntries(entries) };
}

export function isCount(value: unknown): value is number {
  return Number.isSafeInteger(value) && (value as number) >= 0;
}

export function enforce(limits: Limits, limit: keyof Limits, amount: number, what: string): void {
  if (amount <= limits[limit]) return;
  throw new StoreError('LIMIT_EXCEEDED', `${what}: ${amount} is over ${limit} (${limits[limit]})`, { limit });
}

/** What a run is charged against `maxReplayBytes`: its bytes, their text in UTF-16, and an object for each record. */
export function replayCharge(bytes: number, records: number): number {
  return 3 * bytes + 256 * records;
}
