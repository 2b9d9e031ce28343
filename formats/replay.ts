/** A replay file holds one failing history: which operations, which options, and the schedule of its choices. */
import { join } from 'node:path';
import { CannotCheck } from '../base/cannot-check.ts';
import { digestOf } from '../base/digest.ts';
import type { AimedFault } from '../faults/fault-classes.ts';
import type { Profile, ProfileName } from '../faults/profiles.ts';
import type { Schedule } from '../faults/schedule.ts';
import type { FindingKind } from '../model/scenario.ts';
import { canonicalJson, damaged, readVersioned, type VersionedFile } from './json.ts';
import { releasedTexts } from './key-order.ts';
import { writeWhole } from './write-whole.ts';

const VERSION = 1;
const REPLAY_FILE: VersionedFile = {
  noun: 'replay file',
  format: 'replay',
  versions: [VERSION],
  ifUnreadable: 'Give the path that the finding names.',
  ifDamaged: 'Run the check again to get a new one.',
};

/** The name of a scenario that has neither a `name` nor a file. */
export const UNNAMED = 'scenario';

/** docs/reports.md describes each field. */
export interface Replay {
  readonly scenario: { readonly name: string; readonly module: string | null };
  readonly finding: { readonly id: string; readonly kind: FindingKind; readonly summary: string };
  readonly options: {
    readonly faults: readonly AimedFault[];
    readonly fs: ProfileName | Profile;
    readonly depth: number;
    readonly promise: 'durable' | 'atomic' | 'custom';
    readonly seed: number;
    readonly downtime?: readonly number[] | undefined;
  };
  /** Set if the home folder was simulated. */
  readonly home?: true | undefined;
  readonly workload: {
    readonly number: number;
    readonly ids: readonly number[];
    readonly digest: string;
    /** fast-check's path to the values, if they were shrunk. */
    readonly path?: string | undefined;
    readonly values?: unknown[] | undefined;
  };
  readonly calls: string;
  readonly boots: Schedule;
}

export function readReplay(path: string): Replay {
  const { checksum, ...summed } = readVersioned(REPLAY_FILE, path);
  if (!isIntact(summed, checksum)) throw damaged(REPLAY_FILE, path, 'its checksum does not match');
  return summed as unknown as Replay;
}

/** `checksum` depends on the order of the keys, and is kept for the first release to read. */
function isIntact(summed: Record<string, unknown>, checksum: unknown): boolean {
  if (checksum === digestOf(JSON.stringify(summed))) return true;
  const { sortedChecksum, ...content } = summed;
  if (sortedChecksum !== undefined) return sortedChecksum === digestOf(canonicalJson(content));
  for (const text of releasedTexts(content)) if (checksum === digestOf(text)) return true;
  return false;
}

export interface WrittenReplays {
  /** Of each replay in turn, as far as they could be written. */
  readonly paths: readonly string[];
  /** Why the rest could not. The findings stand without them. */
  readonly warning?: string;
}

/** Writes each replay into the folder. */
export function writeReplays(replays: readonly Replay[], folder: string | false, suffix = ''): WrittenReplays {
  const paths: string[] = [];
  if (!folder) return { paths };
  const taken = new Set<string>();
  for (const replay of replays) {
    const content = { format: 'powercut-replay', version: VERSION, ...replay };
    const summed = { ...content, sortedChecksum: digestOf(canonicalJson(content)) };
    const { name, module } = replay.scenario;
    let stem = `${asFileName(name)}${suffix}-${replay.finding.kind}`;
    if (name === UNNAMED) stem += `-${digestOf(JSON.stringify(content)).slice(0, 8)}`;
    else if (taken.has(stem)) stem += `-${replay.finding.id}`;
    taken.add(stem);
    if (isOfAnother(join(folder, `${stem}.json`), replay)) stem += `-${digestOf(String(module)).slice(0, 6)}`;
    const path = join(folder, `${stem}.json`);
    try {
      writeWhole(path, `${JSON.stringify({ ...summed, checksum: digestOf(JSON.stringify(summed)) })}\n`);
    } catch (error) {
      if (!(error instanceof CannotCheck)) throw error;
      return { paths, warning: `There is no replay file. ${error.message.replace('\n', '. ')}` };
    }
    paths.push(path);
  }
  return { paths };
}

function asFileName(name: string): string {
  return name
    .replaceAll(/[^\p{L}\p{N}_.-]+/gu, '-')
    .replace(/^[.-]+/, '')
    .slice(0, 50);
}

/** Two scenarios may share a name, and must not overwrite each other's files. */
function isOfAnother(path: string, { scenario }: Replay): boolean {
  try {
    return readReplay(path).scenario.module !== scenario.module;
  } catch {
    return false;
  }
}
