import type { Stats } from 'node:fs';
import { ignoring, StoreError, typed } from '../errors.ts';
import { Graph } from '../graph/graph.ts';
import type { Base } from '../graph/graph.ts';
import { decodeTable } from '../graph/parquet.ts';
import type { TableName } from '../graph/rows.ts';
import { Table } from '../graph/table.ts';
import type { Contents } from '../graph/view.ts';
import { Receipts } from '../journal/receipts.ts';
import { checkChain, continues, parseRun, replayRun } from '../journal/replay.ts';
import type { Run } from '../journal/replay.ts';
import { enforce } from '../limits.ts';
import { reportReplay } from '../statistics.ts';
import { ABSENT, readFile, sha256 } from './files.ts';
import {
  baseDigest,
  chargeOf,
  checkBudget,
  filesOf,
  PARTICIPANT_PREFIX,
  parseManifest,
  totalBytes,
} from './manifest.ts';
import type { FileEntry, Manifest, Pointer } from './manifest.ts';
import { generationName, generationPath, MANIFEST } from './site.ts';
import type { Site } from './site.ts';

/** A generation in memory. Nothing in it is read from disk again. */
export interface Generation extends Contents {
  readonly pointer: Pointer;
  readonly manifest: Manifest;
  readonly receipts: Receipts;
  /** The bytes of each run, for folding. */
  readonly runs: readonly Buffer[];
}

export function memoryOf({ graph, manifest }: Pick<Generation, 'graph' | 'manifest'>): number {
  const held = totalBytes([manifest.base.receipts, ...manifest.participants]);
  return graph.base.nodes.bytes + graph.base.edges.bytes + held + chargeOf(manifest);
}

/** Reads the files of one generation, each checked against what names it. */
export class Files {
  readonly #site: Site;
  readonly #pointer: Pointer;
  readonly #onRead: LoadOptions['onRead'];

  constructor(site: Site, pointer: Pointer, onRead?: LoadOptions['onRead']) {
    this.#onRead = onRead;
    this.#site = site;
    this.#pointer = pointer;
  }

  manifest(): Manifest {
    return parseManifest(this.manifestBytes(), this.#pointer.generation);
  }

  manifestBytes(): Buffer {
    const { fs, limits } = this.#site;
    const { generation, manifest } = this.#pointer;
    if (!ignoring(ABSENT, () => fs.lstatSync(generationPath(this.#site, generation)))?.isDirectory()) {
      throw new StoreError('FILE_MISSING', `${generationName(generation)} is missing, or is not a directory`);
    }
    const bytes = this.#read(MANIFEST, 'FILE_MISSING', (size) => enforce(limits, 'maxManifestBytes', size, MANIFEST));
    this.#checkDigest(MANIFEST, bytes, manifest);
    return bytes;
  }

  file(entry: FileEntry): Buffer {
    const bytes = this.#read(entry.path, 'FILE_MISSING', (size) => this.#checkLength(entry, size));
    this.#checkDigest(entry.path, bytes, entry.sha256);
    return bytes;
  }

  /** The frames are looked at before the digest, because they can say what the damage is. */
  run(entry: FileEntry): { run: Run; verify: () => void } {
    const { limits } = this.#site;
    const name = this.#name(entry.path);
    const bytes = this.#read(entry.path, 'RUN_MISSING', (size) => enforce(limits, 'maxRunBytes', size, name));
    const run = parseRun(bytes, name, limits);
    const verify = (): void => {
      this.#checkLength(entry, bytes.length);
      this.#checkDigest(entry.path, bytes, entry.sha256);
      if (run.header.records !== entry.rows)
        throw new StoreError('RUN_INVALID', `${name} does not hold ${entry.rows} records`);
    };
    return { run, verify };
  }

  #name(path: string): string {
    return `${generationName(this.#pointer.generation)}/${path}`;
  }

  #read(path: string, code: 'FILE_MISSING' | 'RUN_MISSING', checkSize: (size: number) => void): Buffer {
    const bytes = readFile(this.#site.fs, `${this.#site.dir}/${this.#name(path)}`, (stats) => {
      checkSize(stats.size);
      this.#onRead?.(path, stats);
    });
    if (bytes) return bytes;
    throw new StoreError(code, `${this.#name(path)} is missing, or is not a regular file`);
  }

  #checkLength({ path, bytes }: FileEntry, size: number): void {
    if (size !== bytes) throw new StoreError('LENGTH_MISMATCH', `${this.#name(path)} has ${size} bytes, not ${bytes}`);
  }

  #checkDigest(path: string, bytes: Buffer, expected: string): void {
    if (sha256(bytes) !== expected) throw new StoreError('DIGEST_MISMATCH', `${this.#name(path)} fails its SHA-256`);
  }
}

function readRuns(site: Site, files: Files, manifest: Manifest): Run[] {
  let bytesRead = 0;
  const read = manifest.runs.map((entry) => {
    const found = files.run(entry);
    // The files may be larger than the manifest says.
    bytesRead += found.run.bytes.length;
    enforce(site.limits, 'maxReplayBytes', bytesRead, 'bytes in the runs');
    return found;
  });
  const runs = read.map(({ run }) => run);
  checkChain(
    runs,
    baseDigest(manifest),
    manifest.runs.map((entry) => entry.sha256),
  );
  for (const { verify } of read) verify();
  return runs;
}

function readBase(site: Site, files: Files, manifest: Manifest, { known, thorough }: LoadOptions): Base {
  const table = (name: TableName): Table => {
    const entry = manifest.base[name];
    const bytes = files.file(entry);
    if (known?.manifest.base[name].sha256 === entry.sha256) return known.graph.base[name];
    // No row is smaller than its id, surrogate and timestamp.
    enforce(site.limits, 'maxTableBytes', entry.rows * 32, `bytes in the ${name} table`);
    const decoded = entry.rows === 0 && !thorough ? Table.of(name, []) : decodeTable(name, bytes, entry.rows);
    enforce(site.limits, 'maxTableBytes', decoded.bytes, `bytes in the ${name} table`);
    return decoded;
  };
  return { nodes: table('nodes'), edges: table('edges') };
}

export interface LoadOptions {
  /** A generation whose tables need no second decoding, and whose transactions no second replay. */
  readonly known?: Generation | undefined;
  /** Decodes even the tables that the manifest says are empty. */
  readonly thorough?: boolean;
  /** Hears of each file as it is opened. */
  readonly onRead?: (path: string, stats: Stats) => void;
}

/** Whether the generation is `known` with more transactions after it. */
function follows(known: Generation, manifest: Manifest, runs: readonly Run[], site: Site): boolean {
  return (
    baseDigest(known.manifest) === baseDigest(manifest) &&
    known.manifest.nextSurrogate === manifest.nextSurrogate &&
    known.receipts.count === known.manifest.sequence &&
    continues(runs, known.runs, site.limits)
  );
}

/** Replays the runs on `start`, which already holds their first `recordsDone` records. */
function replay(runs: readonly Run[], start: Pick<Generation, 'graph' | 'receipts'>, recordsDone: number): Graph {
  const graph = start.graph.draft();
  for (const run of runs) {
    replayRun(run, recordsDone, graph, start.receipts);
    recordsDone = Math.max(0, recordsDone - run.payloads.length);
  }
  return graph.settled();
}

function recordsOf({ runs }: Manifest): number {
  return runs.reduce((sum, { rows }) => sum + rows, 0);
}

function assemble(site: Site, files: Files, manifest: Manifest, options: LoadOptions): Omit<Generation, 'pointer'> {
  checkBudget(manifest, site.limits);
  const runs = readRuns(site, files, manifest);
  const baseReceipts = new Receipts(files.file(manifest.base.receipts));
  if (baseReceipts.count !== manifest.base.receipts.rows) {
    throw new StoreError('BASE_INVALID', `receipts.bin does not hold ${manifest.base.receipts.rows} receipts`);
  }
  const participants = new Map(
    manifest.participants.map((entry) => [entry.path.slice(PARTICIPANT_PREFIX.length), files.file(entry)]),
  );
  const base = new Graph(readBase(site, files, manifest, options), manifest.nextSurrogate);
  const known = options.known && follows(options.known, manifest, runs, site) ? options.known : undefined;
  const receipts = known?.receipts ?? baseReceipts;
  const graph = replay(runs, { graph: known?.graph ?? base, receipts }, known ? recordsOf(known.manifest) : 0);
  if (receipts.count !== manifest.sequence) {
    const code = receipts.count < manifest.sequence ? 'RUN_MISSING' : 'MANIFEST_INVALID';
    throw new StoreError(code, `the generation holds ${receipts.count} transactions, not ${manifest.sequence}`);
  }
  return { manifest, graph, receipts, participants, runs: runs.map(({ bytes }) => bytes) };
}

/** Reads what `pointer` reaches and nothing else. It returns only once all of that has been verified. */
export function loadGeneration(site: Site, pointer: Pointer, options: LoadOptions = {}): Generation {
  const files = new Files(site, pointer, options.onRead);
  let manifest: Manifest | undefined;
  const progress = (): { path: 'base' | 'delta'; runs: number } => {
    const runs = manifest?.runs.length ?? 0;
    return { path: runs > 0 ? 'delta' : 'base', runs };
  };
  try {
    manifest = files.manifest();
    const generation = { pointer, ...assemble(site, files, manifest, options) };
    const rows = recordsOf(manifest);
    const peakMemoryBytes = memoryOf(generation) + Math.max(manifest.base.nodes.bytes, manifest.base.edges.bytes);
    reportReplay({ outcome: 'opened', ...progress(), rows, bytes: totalBytes(filesOf(manifest)), peakMemoryBytes });
    return generation;
  } catch (thrown) {
    const error = typed(thrown) as StoreError;
    reportReplay({ outcome: 'refused', code: error.code, ...progress(), rows: 0, bytes: 0, peakMemoryBytes: 0 });
    throw error;
  }
}
