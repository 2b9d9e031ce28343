import { createRequire } from 'node:module';
import { fingerprint } from '../../model/fingerprint.ts';
import { cluesOf } from '../explain/clues.ts';
import type { Explained } from '../explain/explain.ts';
import type { Settings } from '../input/settings.ts';
import { portable, replayOf, type Replay } from '../replay-file.ts';
import type { Finding, Report } from '../report.ts';
import { digestOf } from '../run/baseline.ts';
import type { Lab } from '../run/lab.ts';

/** How a shard came by a finding: enough to tell, without the scenario, whether another shard's has the same cause. */
export interface Origin {
  /** Of the history that the search found, and of the shrunk one. */
  readonly foundClues: readonly string[];
  readonly clues: readonly string[];
  readonly rank: readonly number[];
  readonly place: string | null;
  readonly replay: Replay;
}

/** What a shard's report carries for `merge`. All but `index` and `count` may change between releases. */
export interface ShardNote {
  /** Counted from 1. */
  readonly index: number;
  readonly count: number;
  readonly version: string;
  readonly module: string | null;
  readonly native: boolean;
  readonly options: Readonly<Record<string, unknown>>;
  readonly calls: string;
  /** Whether having findings made it look no further, as it would not with a baseline. */
  readonly isHasty: boolean;
  /** The warnings that a fault never applied, which hold only if it applied in no shard. */
  readonly unused: readonly string[];
  /** One for each finding. */
  readonly origins: readonly Origin[];
  readonly checksum: string;
}

export function ownVersion(): string {
  return (createRequire(import.meta.url)('powercut/package.json') as { version: string }).version;
}

export function isAbout(fault: string, warning: string): boolean {
  return warning.startsWith(`${fault} never applied`) || warning.startsWith(`${fault} did not run`);
}

/** The report as one shard's, which says nothing of the whole. */
export function asShard<F extends Finding>(
  whole: Report<F>,
  { source, strict }: Lab,
  settings: Settings,
  calls: string,
  explained: readonly Explained[],
  untold: number,
): Report<F> {
  const { shard, faults, profile, runs, budget, states, recoveries, search, first, symptom, spareFlushes } = settings;
  const unused = whole.warnings.filter((warning) => faults.some(({ fault }) => isAbout(fault, warning)));
  const bound = whole.bound ?? (shard.count > 1 ? ({ reason: 'shard', departures: null } as const) : null);
  const endedEarly = bound?.reason === 'findings' || (bound?.reason === 'budget' && budget === undefined);
  const note = {
    index: shard.index + 1,
    count: shard.count,
    version: ownVersion(),
    module: source.url ? portable(source.url) : null,
    native: !strict,
    options: { faults, fs: profile, runs, budget, states, recoveries, search, first, symptom, spareFlushes },
    calls,
    isHasty: !settings.hasBaseline && explained.length > 0 && (untold > 0 || endedEarly),
    unused,
    origins: explained.map((one): Origin => {
      const { clues: foundClues, rank } = one.suspect!;
      return {
        foundClues,
        clues: cluesOf(one.trial, one.failure),
        rank,
        place: one.place ?? null,
        replay: replayOf(one),
      };
    }),
    checksum: '',
  };
  const warnings = whole.warnings.filter((warning) => !unused.includes(warning));
  const report = { ...whole, exhaustive: bound === null, bound, warnings, shard: note };
  return { ...report, shard: { ...note, checksum: checksumOf(report) } };
}

/** Leaves out what a baseline changes. */
export function checksumOf(report: Report): string {
  const findings = report.findings.map((finding) => ({ ...finding, accepted: undefined }));
  const shard = { ...report.shard, checksum: undefined };
  const content = { ...report, verdict: undefined, staleBaseline: undefined, findings, shard };
  return digestOf(fingerprint(JSON.parse(JSON.stringify(content))));
}
