// What each kind of publication puts in the next generation. Nothing here touches the disk.
import { Graph } from '../graph/graph.ts';
import { encodeTable } from '../graph/parquet.ts';
import type { TableName } from '../graph/rows.ts';
import type { Contents, Participants } from '../graph/view.ts';
import { Receipts } from '../journal/receipts.ts';
import type { Entry } from '../journal/receipts.ts';
import type { RunBuilder } from '../journal/run-builder.ts';
import { enforce } from '../limits.ts';
import type { Limits } from '../limits.ts';
import { sha256 } from './files.ts';
import type { Generation } from './load.ts';
import { BASE_PATHS, FORMAT, PARTICIPANT_PREFIX, runPath } from './manifest.ts';
import type { CheckpointEntry, FileEntry } from './manifest.ts';
import type { Plan } from './publisher.ts';

/** A plan, and the state that holds once it commits. */
export interface Successor extends Plan, Contents {
  readonly receipts: Receipts;
  /** What to add to `receipts` at the commit point. */
  readonly added: readonly Entry[];
}

/** The outcome of some transactions, applied to the current generation. */
export interface Changed extends Contents {
  readonly entries: readonly Entry[];
}

type Fresh = Map<string, Uint8Array>;

function stage(fresh: Fresh, path: string, bytes: Uint8Array, rows: number): FileEntry {
  fresh.set(path, bytes);
  return { path, bytes: bytes.length, sha256: sha256(bytes), rows };
}

function carryParticipants(fresh: Fresh, previous: Generation | undefined, next: Participants): readonly FileEntry[] {
  if (next === previous?.participants) return previous.manifest.participants;
  const known = new Map(previous?.manifest.participants.map((entry) => [entry.path, entry]));
  return [...next].map(([name, bytes]) => {
    const path = PARTICIPANT_PREFIX + name;
    return previous?.participants.get(name) === bytes ? known.get(path)! : stage(fresh, path, bytes, 0);
  });
}

export function planDelta(previous: Generation, generation: number, changed: Changed, run: RunBuilder): Successor {
  const fresh: Fresh = new Map();
  const { runs, sequence } = previous.manifest;
  const manifest = {
    ...previous.manifest,
    generation,
    sequence: sequence + changed.entries.length,
    runs: [...runs, stage(fresh, runPath(runs.length + 1), run.finish(), run.records)],
    participants: carryParticipants(fresh, previous, changed.participants),
  };
  const { graph, participants, entries } = changed;
  return { manifest, fresh, graph, participants, receipts: previous.receipts, added: entries };
}

/** Folds everything into a new base. With no `previous` it is the first generation. */
export function planParquet(
  previous: Generation | undefined,
  generation: number,
  changed: Changed,
  limits: Limits,
): Successor {
  const fresh: Fresh = new Map();
  const graph = changed.graph.folded();
  const table = (name: TableName): FileEntry => {
    const folded = graph.base[name];
    if (folded === previous?.graph.base[name]) return previous.manifest.base[name];
    enforce(limits, 'maxTableBytes', folded.bytes, `bytes in the ${name} table`);
    return stage(fresh, BASE_PATHS[name], encodeTable(folded), folded.length);
  };
  const receiptBytes = (previous?.receipts ?? new Receipts()).encode(changed.entries);
  const receipts = new Receipts(receiptBytes);
  const manifest = {
    format: FORMAT,
    generation,
    sequence: receipts.count,
    nextSurrogate: graph.nextSurrogate,
    base: {
      nodes: table('nodes'),
      edges: table('edges'),
      receipts: stage(fresh, BASE_PATHS.receipts, receiptBytes, receipts.count),
    },
    runs: [],
    participants: carryParticipants(fresh, previous, changed.participants),
    checkpoints: previous?.manifest.checkpoints ?? [],
  };
  return { manifest, fresh, graph, participants: changed.participants, receipts, added: [] };
}

export function planCreation(limits: Limits): Successor {
  return planParquet(undefined, 1, { graph: Graph.empty(), participants: new Map(), entries: [] }, limits);
}

export function planCheckpoints(
  previous: Generation,
  generation: number,
  checkpoints: readonly CheckpointEntry[],
): Successor {
  return { ...previous, manifest: { ...previous.manifest, generation, checkpoints }, fresh: new Map(), added: [] };
}
