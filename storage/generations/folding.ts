// A generation has room for only so many runs. To make more, either the base is rewritten, which costs the whole
// graph, or the small runs are joined, which costs only them. A joined run is a run like any other.
import { joinRuns } from '../journal/run-builder.ts';
import type { Limits } from '../limits.ts';
import { tailToMerge } from '../tiers.ts';
import { sha256 } from './files.ts';
import type { Generation } from './load.ts';
import { baseDigest, runPath, totalBytes } from './manifest.ts';
import type { FileEntry } from './manifest.ts';

/** Each run costs every commit a link, so they are folded well before the limit. */
export const FOLD_AT_RUNS = 32;
/** The base is worth rewriting once the runs are this share of its bytes in memory. */
const FAIR_SHARE = 1 / 4;
/** What one fold copies, unless the newer half of the runs is larger. */
const FOLD_BYTES = 4 * 2 ** 20;

/** The runs that a new one will follow. */
export interface Journal {
  readonly entries: readonly FileEntry[];
  readonly runs: readonly Buffer[];
  /** How many of the first are linked from the current generation. The others must be written. */
  readonly kept: number;
}

interface Pack {
  readonly runs: Buffer[];
  bytes: number;
  records: number;
}

export function isWorthRewriting({ graph, manifest }: Generation): boolean {
  const baseBytes = graph.base.nodes.bytes + graph.base.edges.bytes + manifest.base.receipts.bytes;
  return totalBytes(manifest.runs) >= FAIR_SHARE * baseBytes;
}

export function unfolded({ manifest, runs }: Generation): Journal {
  return { entries: manifest.runs, runs, kept: runs.length };
}

/** Deals the runs from `start` on, in order, into as few as the limits allow. */
function pack({ manifest, runs }: Generation, start: number, { maxRunBytes, maxRunRecords }: Limits): Pack[] {
  const packs: Pack[] = [];
  for (const [at, run] of runs.slice(start).entries()) {
    const records = manifest.runs[start + at]!.rows;
    const last = packs.at(-1);
    if (last && last.bytes + run.length <= maxRunBytes && last.records + records <= maxRunRecords) {
      last.runs.push(run);
      last.bytes += run.length;
      last.records += records;
    } else {
      packs.push({ runs: [run], bytes: run.length, records });
    }
  }
  return packs;
}

/** The same transactions in fewer runs, or in the same runs if no two neighbours fit in one. */
export function folded(generation: Generation, limits: Limits): Journal {
  const sizes = generation.runs.map((run) => run.length);
  for (const start of [tailToMerge(sizes, FOLD_BYTES), 0]) {
    const packs = pack(generation, start, limits);
    const firstJoined = packs.findIndex(({ runs }) => runs.length > 1);
    if (firstJoined >= 0) return replacingTail(generation, start + firstJoined, packs.slice(firstJoined));
  }
  return unfolded(generation);
}

function replacingTail(generation: Generation, kept: number, packs: readonly Pack[]): Journal {
  const base = baseDigest(generation.manifest);
  const entries = generation.manifest.runs.slice(0, kept);
  const runs = generation.runs.slice(0, kept);
  for (const { runs: parts, records } of packs) {
    const ordinal = entries.length + 1;
    const run = joinRuns({ ordinal, base, predecessor: entries.at(-1)?.sha256 ?? base, records }, parts);
    entries.push({ path: runPath(ordinal), bytes: run.length, sha256: sha256(run), rows: records });
    runs.push(run);
  }
  return { entries, runs, kept };
}
