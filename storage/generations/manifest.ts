import { StoreError } from '../errors.ts';
import type { StoreErrorCode } from '../errors.ts';
import { PARTICIPANT_NAME } from '../graph/mutations.ts';
import { isPlainObject } from '../graph/values.ts';
import { enforce, isCount, replayCharge } from '../limits.ts';
import type { Limits } from '../limits.ts';
import { sha256 } from './files.ts';

export const FORMAT = 1;
export const PARTICIPANT_PREFIX = 'participant-';
export const BASE_PATHS = { nodes: 'nodes.parquet', edges: 'edges.parquet', receipts: 'receipts.bin' } as const;

/** A generation and the digest of its manifest. */
export interface Pointer {
  readonly generation: number;
  readonly manifest: string;
}

export interface CheckpointEntry extends Pointer {
  readonly name: string;
  readonly sequence: number;
}

export interface FileEntry {
  readonly path: string;
  readonly bytes: number;
  readonly sha256: string;
  /** Rows of a table, or records of a run. 0 for a participant. */
  readonly rows: number;
}

export interface Manifest {
  readonly format: number;
  readonly generation: number;
  /** Transactions so far. */
  readonly sequence: number;
  /** The first surrogate id that the base has not used. */
  readonly nextSurrogate: number;
  readonly base: Readonly<Record<keyof typeof BASE_PATHS, FileEntry>>;
  readonly runs: readonly FileEntry[];
  readonly participants: readonly FileEntry[];
  readonly checkpoints: readonly CheckpointEntry[];
}

export function runPath(ordinal: number): string {
  return `run-${String(ordinal).padStart(6, '0')}.delta`;
}

export function filesOf({ base, runs, participants }: Manifest): FileEntry[] {
  return [base.nodes, base.edges, base.receipts, ...runs, ...participants];
}

export function baseDigest({ base }: Manifest): string {
  return sha256(base.nodes.sha256 + base.edges.sha256 + base.receipts.sha256);
}

export function totalBytes(files: readonly FileEntry[]): number {
  return files.reduce((sum, { bytes }) => sum + bytes, 0);
}

export function chargeOf({ runs }: Pick<Manifest, 'runs'>): number {
  return runs.reduce((sum, { bytes, rows }) => sum + replayCharge(bytes, rows), 0);
}

export function isDigest(value: unknown): value is string {
  return typeof value === 'string' && /^[0-9a-f]{64}$/.test(value);
}

/** Parses `CURRENT` or a manifest. The version comes first, since it decides what the rest means. */
export function parseVersioned(bytes: Buffer, name: string, code: StoreErrorCode): Record<string, unknown> {
  let json: unknown;
  try {
    json = JSON.parse(bytes.toString());
  } catch {
    throw new StoreError(code, `${name} is not JSON`);
  }
  if (!isPlainObject(json) || !isCount(json.format)) throw new StoreError(code, `${name} has no format version`);
  if (json.format !== FORMAT) {
    throw new StoreError('UNSUPPORTED_VERSION', `${name} has format ${json.format}; this release reads ${FORMAT}`);
  }
  return json;
}

function isFile(entry: unknown, isPath: (path: string) => boolean): boolean {
  if (!isPlainObject(entry) || typeof entry.path !== 'string') return false;
  return isPath(entry.path) && isCount(entry.bytes) && isCount(entry.rows) && isDigest(entry.sha256);
}

function isCheckpoint(entry: unknown): boolean {
  if (!isPlainObject(entry) || typeof entry.name !== 'string') return false;
  return isCount(entry.generation) && isCount(entry.sequence) && isDigest(entry.manifest);
}

export const isRunPath = (path: string): boolean => /^run-\d{6,16}\.delta$/.test(path);
export const isParticipantPath = (path: string): boolean =>
  path.startsWith(PARTICIPANT_PREFIX) && PARTICIPANT_NAME.test(path.slice(PARTICIPANT_PREFIX.length));

/** Every path must have the one form of its kind, so none can leave the generation. */
export function parseManifest(bytes: Buffer, generation: number): Manifest {
  const json = parseVersioned(bytes, 'the manifest', 'MANIFEST_INVALID');
  const { base, runs, participants, checkpoints } = json;
  const valid = {
    generation: json.generation === generation,
    sequence: isCount(json.sequence),
    nextSurrogate: isCount(json.nextSurrogate),
    base:
      isPlainObject(base) &&
      Object.entries(BASE_PATHS).every(([key, own]) => isFile(base[key], (path) => path === own)),
    runs: Array.isArray(runs) && runs.every((entry) => isFile(entry, isRunPath)),
    participants:
      Array.isArray(participants) &&
      participants.every((entry) => isFile(entry, isParticipantPath)) &&
      new Set(participants.map((entry: FileEntry) => entry.path)).size === participants.length,
    checkpoints: Array.isArray(checkpoints) && checkpoints.every(isCheckpoint),
  };
  const wrong = Object.entries(valid).find(([, holds]) => !holds)?.[0];
  if (wrong) throw new StoreError('MANIFEST_INVALID', `the manifest has an invalid "${wrong}"`);
  return json as unknown as Manifest;
}

/** Holds a reader to its budget before it reads a file, and a writer to what it could open again. */
export function checkBudget(manifest: Manifest, limits: Limits): void {
  enforce(limits, 'maxRuns', manifest.runs.length, 'runs');
  for (const { path, bytes, rows } of manifest.runs) {
    enforce(limits, 'maxRunBytes', bytes, `bytes in ${path}`);
    enforce(limits, 'maxRunRecords', rows, `records in ${path}`);
  }
  enforce(limits, 'maxReplayBytes', chargeOf(manifest), 'memory to replay the runs');
  enforce(limits, 'maxOpenBytes', totalBytes(filesOf(manifest)), 'bytes in the generation');
}

/** The bytes of a manifest, unless the generation could not be opened again under these limits. */
export function encodeManifest(manifest: Manifest, limits: Limits): Buffer {
  const bytes = Buffer.from(`${JSON.stringify(manifest)}\n`);
  checkBudget(manifest, limits);
  enforce(limits, 'maxManifestBytes', bytes.length, 'MANIFEST');
  return bytes;
}
