// What a replay file says of a failing history, and how its scenario is found again.
import { existsSync } from 'node:fs';
import { dirname, resolve, sep } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { CannotCheck } from '../base/cannot-check.ts';
import { OWN_CODE_URL } from '../base/own-code.ts';
import { relativeUrl } from '../base/relative-url.ts';
import { digestOf } from '../base/digest.ts';
import type { Diagnosed } from '../diagnosis/diagnose.ts';
import { PROFILES, type ProfileName } from '../faults/profiles.ts';
import { DEFAULT_DOWNTIME } from '../faults/schedule.ts';
import type { Replay } from '../formats/replay.ts';
import { callsOf, crashesUpTo } from '../histories/execute/trace.ts';
import { scheduleOf, type Failure } from '../histories/execute/verdict.ts';
import { isGenerated } from '../histories/execute/workload.ts';
import { neededModel } from '../histories/shrink/shrink.ts';
import { fingerprint } from '../model/fingerprint.ts';
import { aliasesIn } from '../simulator/loader/aliases.ts';
import { isOwnModule } from '../simulator/loader/own.ts';
import type { Source } from './source.ts';

const OWN = 'powercut:';
const EXTENSION = import.meta.url.slice(import.meta.url.lastIndexOf('.'));

export function replayOf(source: Source, diagnosed: Diagnosed): Replay {
  const { executor, failure, finding } = diagnosed;
  const { number, ids, operations, path } = executor.workload;
  const { faults, depth, profile, seed } = neededModel(diagnosed);
  const downtimes = new Set(crashesUpTo(failure.crash).map(({ cut }) => cut.downtime ?? DEFAULT_DOWNTIME));
  const isDefault = downtimes.size === 1 && downtimes.has(DEFAULT_DOWNTIME);
  const isBuiltIn = PROFILES[profile.name as ProfileName] === profile;
  const fs = isBuiltIn ? (profile.name as ProfileName) : profile;
  // Another release of fast-check may draw other values from the same seed.
  const values = isGenerated(source.scenario) ? asJson(operations) : undefined;
  return {
    scenario: { name: source.name, module: source.url ? portable(source.url) : null },
    finding: { id: finding.id, kind: finding.kind, summary: finding.summary },
    options: {
      faults,
      fs,
      depth,
      promise: executor.conditions.contract.name,
      seed,
      ...(!isDefault && { downtime: [...downtimes] }),
    },
    ...(executor.harness.machine.traits.hasHome && { home: true }),
    workload: { number, ids, digest: digestOfOperations(operations), path, values },
    calls: digestOfCalls(failure),
    boots: scheduleOf(failure),
  };
}

export function digestOfOperations(operations: readonly unknown[]): string {
  return digestOf(fingerprint(operations, true));
}

export function digestOfCalls({ crash }: Failure): string {
  const calls = crashesUpTo(crash).flatMap(({ trace }) => callsOf(trace));
  return digestOf(calls.join());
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
  return relativeUrl(process.cwd(), fileURLToPath(url)) + suffix;
}

/** Finds the scenario's module from the working directory, from the replay file, or from a folder above either. */
export function moduleOf({ scenario: { module } }: Replay, file: string): URL {
  const remedy =
    'Run this where the check was run, or name the scenario: `--scenario FILE`, or `replay(file, scenario)`.';
  if (module === null) throw new CannotCheck(`${file} was made from a scenario object, which has no file.`, remedy);
  if (module.startsWith(OWN)) return new URL(module.slice(OWN.length).replace(/(?=[?#])|$/, EXTENSION), OWN_CODE_URL);
  const folders = [process.cwd(), dirname(resolve(file))].flatMap(withParents);
  const found = folders.map((folder) => new URL(module, pathToFileURL(folder + sep))).find((url) => existsSync(url));
  if (found) return found;
  throw new CannotCheck(`The scenario of ${file}, ${decodeURIComponent(module)}, is not there.`, remedy);
}

/** The `alias` option of the check that made the file. */
export function recordedAlias(replay: Replay, file: string): Record<string, string> | undefined {
  if (!/[?&]alias=/.test(replay.scenario.module ?? '')) return undefined;
  return Object.fromEntries(aliasesIn(moduleOf(replay, file), ['alias']));
}

function withParents(folder: string): string[] {
  return dirname(folder) === folder ? [folder] : [folder, ...withParents(dirname(folder))];
}
