import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join, relative, resolve, sep } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { CannotCheck } from '../base/cannot-check.ts';
import { makeFolder } from '../base/make-folder.ts';
import type { AimedFault } from '../faults/fault-classes.ts';
import { isOwnModule } from '../simulator/loader/own.ts';
import { PROFILES, type Profile, type ProfileName } from '../faults/profiles.ts';
import { fingerprint } from '../model/fingerprint.ts';
import type { FindingKind } from '../model/scenario.ts';
import type { Explained } from './explain/explain.ts';
import { narrowed } from './explain/shrink.ts';
import { UNNAMED } from './input/source.ts';
import { isRecord } from './input/validate.ts';
import { isGenerated } from './input/workload.ts';
import { callsOf, digestOf } from './run/baseline.ts';
import type { Plan } from './run/plan.ts';
import { crashesUpTo, planOf, type Failure } from './run/stage.ts';

const FORMAT = 'powercut-replay';
const VERSION = 1;
const OWN = 'powercut:';
const CODE_ROOT = new URL('../', import.meta.url);
const EXTENSION = import.meta.url.slice(import.meta.url.lastIndexOf('.'));

/** One failing history. docs/findings.md describes each field. */
export interface Replay {
  readonly scenario: { readonly name: string; readonly module: string | null };
  readonly finding: { readonly id: string; readonly kind: FindingKind; readonly summary: string };
  readonly options: {
    readonly faults: readonly AimedFault[];
    readonly fs: ProfileName | Profile;
    readonly depth: number;
    readonly promise: 'durable' | 'atomic' | 'custom';
    readonly seed: number;
  };
  readonly workload: {
    readonly number: number;
    readonly ids: readonly number[];
    readonly digest: string;
    readonly values?: unknown[];
  };
  readonly calls: string;
  readonly boots: Plan;
}

export function digestOfOperations(operations: readonly unknown[]): string {
  return digestOf(fingerprint(operations, true));
}

export function digestOfCalls({ crash }: Failure): string {
  return digestOf(
    crashesUpTo(crash)
      .flatMap(({ stage }) => callsOf(stage))
      .join(),
  );
}

export function replayOf(explained: Explained): Replay {
  const { trial, failure, finding } = explained;
  const { source } = trial.lab;
  const { number, ids, operations } = trial.workload;
  const { faults, depth, profile, promise, seed } = narrowed(explained).settings;
  const isBuiltIn = PROFILES[profile.name as ProfileName] === profile;
  return {
    scenario: { name: source.name, module: source.url ? portable(source.url) : null },
    finding: { id: finding.id, kind: finding.kind, summary: finding.summary },
    options: {
      faults,
      fs: isBuiltIn ? (profile.name as ProfileName) : profile,
      depth,
      promise: typeof promise === 'function' ? 'custom' : promise,
      seed,
    },
    // Another release of fast-check may draw other values from the same seed.
    workload: {
      number,
      ids,
      digest: digestOfOperations(operations),
      values: isGenerated(source.scenario) ? asJson(operations) : undefined,
    },
    calls: digestOfCalls(failure),
    boots: planOf(failure),
  };
}

function asJson(operations: readonly unknown[]): unknown[] | undefined {
  const copy: unknown[] = JSON.parse(
    JSON.stringify(operations, (_, value) => (typeof value === 'bigint' ? null : value)),
  );
  return fingerprint(copy) === fingerprint(operations, true) ? copy : undefined;
}

export function portable(url: URL): string {
  const suffix = url.search + url.hash;
  if (isOwnModule(url)) return OWN + url.pathname.replace(/^.*\/(scenarios\/.*)\.[jt]s$/, '$1') + suffix;
  return relative(process.cwd(), fileURLToPath(url)).split(sep).map(encodeURIComponent).join('/') + suffix;
}

/** Finds the scenario's module from the working directory, from the replay file, or from a folder above either. */
export function moduleOf({ scenario: { module } }: Replay, file: string): URL {
  const remedy =
    'Run this where the check was run, or name the scenario: `--scenario FILE`, or `replay(file, scenario)`.';
  if (module === null) throw new CannotCheck(`${file} was made from a scenario object, which has no file.`, remedy);
  if (module.startsWith(OWN)) return new URL(module.slice(OWN.length).replace(/(?=[?#])|$/, EXTENSION), CODE_ROOT);
  for (const start of [process.cwd(), dirname(resolve(file))]) {
    for (let [folder, below] = [start, '']; folder !== below; [folder, below] = [dirname(folder), folder]) {
      const url = new URL(module, pathToFileURL(folder + sep));
      if (existsSync(url)) return url;
    }
  }
  throw new CannotCheck(`The scenario of ${file}, ${decodeURIComponent(module)}, is not there.`, remedy);
}

/** Writes each replay into the folder, and gives the paths. */
export function writeReplays(replays: readonly Replay[], folder: string, suffix = ''): string[] {
  const taken = new Set<string>();
  return replays.map((replay) => {
    const content = { format: FORMAT, version: VERSION, ...replay };
    const checksum = digestOf(JSON.stringify(content));
    const { name } = replay.scenario;
    let stem = `${name
      .replaceAll(/[^\p{L}\p{N}_.-]+/gu, '-')
      .replace(/^[.-]+/, '')
      .slice(0, 50)}${suffix}-${replay.finding.kind}`;
    if (name === UNNAMED) stem += `-${checksum.slice(0, 8)}`;
    else if (taken.has(stem)) stem += `-${replay.finding.id}`;
    taken.add(stem);
    if (isOfAnother(join(folder, `${stem}.json`), replay))
      stem += `-${digestOf(String(replay.scenario.module)).slice(0, 6)}`;
    const path = join(folder, `${stem}.json`);
    writeWhole(path, `${JSON.stringify({ ...content, checksum })}\n`);
    return path;
  });
}

/** Two scenarios may share a name, and must not overwrite each other's files. */
function isOfAnother(path: string, { scenario }: Replay): boolean {
  try {
    return readReplay(path).scenario.module !== scenario.module;
  } catch {
    return false;
  }
}

/** An interrupt leaves the old file or the new one. */
export function writeWhole(path: string, text: string): void {
  try {
    makeFolder(dirname(path));
    writeFileSync(`${path}.${process.pid}.tmp`, text);
    renameSync(`${path}.${process.pid}.tmp`, path);
  } catch (error) {
    throw new CannotCheck(`Could not write ${path}: ${(error as Error).message}`, 'Give a path that can be written.', {
      cause: error,
    });
  }
}

export function readReplay(file: string): Replay {
  const again = 'Run the check again to get a new one.';
  let content: unknown;
  try {
    content = JSON.parse(new TextDecoder().decode(readFileSync(file)));
  } catch (error) {
    const { message } = error as Error;
    if (error instanceof SyntaxError) throw new CannotCheck(`The replay file ${file} is damaged: ${message}.`, again);
    throw new CannotCheck(
      `Could not read the replay file ${file}: ${message}`,
      'Give the path that the finding names.',
    );
  }
  if (!isRecord(content) || content.format !== FORMAT)
    throw new CannotCheck(`${file} is damaged, or is not a replay file.`, again);
  if (content.version !== VERSION) {
    throw new CannotCheck(
      `${file} has replay format version ${String(content.version)}; this release reads ${VERSION}.`,
      'Upgrade powercut.',
    );
  }
  const { checksum, ...rest } = content;
  if (checksum !== digestOf(JSON.stringify(rest)))
    throw new CannotCheck(`The replay file ${file} is damaged: its checksum does not match.`, again);
  return content as unknown as Replay;
}
