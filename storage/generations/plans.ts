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
import type { Journal } from './folding.ts';
import type { Generation } from './load.ts';
import { BASE_PATHS, FORMAT, PARTICIPANT_PREFIX, runPath } from './manifest.ts';
import type { CheckpointEntry, FileEntry } from './manifest.ts';
import type { Plan } from './publisher.ts';

/** A plan, and the state that holds once it commits. */
export interface Successor extends Plan, Contents {
  readonly receipts: Receipts;
  readonly runs: readonly Buffer[];
  /** What to add to `receipts` at the commit point. */
  readonly added: readonly Entry[];
}

/** The outcome of some transactions, applied to the current generation. */
export interface Changed extends Contents {
  readonly entries: readonly Entry[];
}

/** The generation whose files may be linked, if any. */
type Linkable = Generation | undefined;
type Fresh = Map<string, Uint8Array>;

function stage(fresh: Fresh, path: string, bytes: Uint8Array, rows: number): FileEntry {
  fresh.set(path, bytes);
  return { path, bytes: bytes.length, sha256: sha256(bytes), rows };
}

function carryParticipants(fresh: Fresh, previous: Linkable, next: Participants): readonly FileEntry[] {
  if (next === previous?.participants) return previous.manifest.participants;
  const known = new Map(previous?.manifest.participants.map((entry) => [entry.path, entry]));
  return [...next].map(([name, bytes]) => {
    const path = PARTICIPANT_PREFIX + name;
    return previous?.participants.get(name) === bytes ? known.get(path)! : stage(fresh, path, bytes, 0);
  });
}

export function planDelta(
  previous: Generation,
  generation: number,
  changed: Changed,
  journal: Journal,
  builder: RunBuilder,
): Successor {
  const fresh: Fresh = new Map();
  for (let at = journal.kept; at < journal.runs.length; at++) fresh.set(runPath(at + 1), journal.runs[at]!);
  const run = builder.finish();
  const { graph, participants, entries } = changed;
  const manifest = {
    ...previous.manifest,
    generation,
    sequence: previous.manifest.sequence + entries.length,
    runs: [...journal.entries, stage(fresh, runPath(journal.runs.length + 1), run, builder.records)],
    participants: carryParticipants(fresh, previous, participants),
  };
  const runs = [...journal.runs, run];
  return { manifest, fresh, graph: graph.settled(), participants, receipts: previous.receipts, runs, added: entries };
}

/** All that a base holds. */
export interface State extends Contents {
  /** The bytes of `receipts.bin`. */
  readonly receipts: Buffer;
  readonly checkpoints: readonly CheckpointEntry[];
}

/** Puts a whole state in a new base. */
export function planBase(state: State, generation: number, limits: Limits, linkable?: Linkable): Successor {
  const fresh: Fresh = new Map();
  const graph = state.graph.folded();
  const table = (name: TableName): FileEntry => {
    const folded = graph.base[name];
    if (folded === linkable?.graph.base[name]) return linkable.manifest.base[name];
    enforce(limits, 'maxTableBytes', folded.bytes, `bytes in the ${name} table`);
    return stage(fresh, BASE_PATHS[name], encodeTable(folded), folded.length);
  };
  const receipts = new Receipts(state.receipts);
  const manifest = {
    format: FORMAT,
    generation,
    sequence: receipts.count,
    nextSurrogate: graph.nextSurrogate,
    base: {
      nodes: table('nodes'),
      edges: table('edges'),
      receipts: stage(fresh, BASE_PATHS.receipts, state.receipts, receipts.count),
    },
    runs: [],
    participants: carryParticipants(fresh, linkable, state.participants),
    checkpoints: state.checkpoints,
  };
  return { manifest, fresh, graph, participants: state.participants, receipts, runs: [], added: [] };
}

function stateOf({ receipts, manifest }: Generation, { graph, participants, entries }: Changed): State {
  return { graph, participants, receipts: receipts.encode(entries), checkpoints: manifest.checkpoints };
}

/** Rewrites the base, with the runs and `changed` in it. */
export function planParquet(previous: Generation, generation: number, changed: Changed, limits: Limits): Successor {
  return planBase(stateOf(previous, changed), generation, limits, previous);
}

/** Writes every file again from memory. */
export function planRepair(damaged: Generation, generation: number, limits: Limits): Successor {
  return planBase(stateOf(damaged, { ...damaged, entries: [] }), generation, limits);
}

export function planCreation(limits: Limits): Successor {
  const receipts = new Receipts().encode([]);
  return planBase({ graph: Graph.empty(), participants: new Map(), receipts, checkpoints: [] }, 1, limits);
}

export function planCheckpoints(
  previous: Generation,
  generation: number,
  checkpoints: readonly CheckpointEntry[],
): Successor {
  return { ...previous, manifest: { ...previous.manifest, generation, checkpoints }, fresh: new Map(), added: [] };
}
