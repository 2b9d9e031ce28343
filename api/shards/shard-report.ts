import { present } from '../../base/invariant.ts';
import type { Grouped } from '../../diagnosis/diagnose.ts';
import type { Showing } from '../../diagnosis/one-per-cause.ts';
import type { Replay } from '../../formats/replay.ts';
import type { Finding, Report } from '../../formats/report.ts';
import { sealed } from '../../formats/shard.ts';
import type { Harness } from '../../histories/execute/harness.ts';
import type { Counterexample } from '../../histories/search/counterexamples.ts';
import type { Coverage, CoverageData } from '../../histories/search/coverage.ts';
import type { Signature } from '../../histories/search/signature.ts';
import { OPTION_ROWS, type Settings } from '../options.ts';
import { portable, replayOf } from '../replay-record.ts';
import { headingOf, type Heading } from '../build-report.ts';
import type { Source } from '../source.ts';

/** How a shard came by a finding: enough to tell, without the scenario, whether another shard's has the same cause. */
export interface Origin {
  readonly original: Pick<Counterexample, 'signature' | 'rank'>;
  /** Of the shrunk history. */
  readonly signature: Signature;
  readonly showing: Showing;
  readonly replay: Replay;
}

/** What `merge` needs of a shard. */
export interface ShardDetail {
  readonly heading: Heading;
  readonly coverage: CoverageData;
  /** The options that all shards must share. */
  readonly options: Readonly<Record<string, unknown>>;
  /** A digest of a run with no fault. Shares fit together only if they were cut from the same calls. */
  readonly calls: string;
  readonly isDeterministic: boolean;
  /** Whether having findings made it look no further, as it would not with a baseline. */
  readonly isHasty: boolean;
  /** One for each finding. */
  readonly origins: readonly Origin[];
}

interface ShardCheck {
  readonly source: Source;
  readonly harness: Harness;
  readonly settings: Settings;
  readonly coverage: Coverage;
  readonly calls: string | undefined;
  readonly diagnosed: readonly Grouped[];
  readonly leftOut: number;
}

/** The report as one shard's, which says nothing of the whole. */
export function asShard<F extends Finding>(report: Report<F>, check: ShardCheck): Report<F> {
  const { source, harness, settings, coverage, diagnosed } = check;
  const { index, count } = present(settings.shard, 'only a shard is reported as one');
  const heading = headingOf(source, harness, settings);
  const shared = OPTION_ROWS.filter(([, { scope, isLocal }]) => scope !== 'call' && !isLocal);
  const endedEarly = coverage.stopped === 'findings' || (coverage.stopped === 'budget' && !settings.budget);
  const detail: ShardDetail = {
    heading,
    coverage: coverage.toData(),
    options: {
      ...Object.fromEntries(shared.map(([name]) => [name, settings[name]])),
      promise: heading.promise,
      home: harness.machine.traits.hasHome ?? false,
    },
    calls: present(check.calls, 'a share of a search has a digest of its calls'),
    isDeterministic: harness.machine.traits.deterministic,
    isHasty: !settings.baseline && diagnosed.length > 0 && (check.leftOut > 0 || endedEarly),
    origins: diagnosed.map((one) => ({
      original: { signature: one.original.signature, rank: one.original.rank },
      signature: one.signature,
      showing: one.showing,
      replay: replayOf(source, one),
    })),
  };
  const bound = report.bound ?? (count > 1 ? ({ reason: 'shard', departures: null } as const) : null);
  const module = source.url ? portable(source.url) : null;
  return sealed({ ...report, exhaustive: bound === null, bound }, { index: index + 1, count, module, detail });
}
