/** Joins the reports of a search's shards into the report that the whole search would have given. */
import { isDeepStrictEqual } from 'node:util';
import { CannotCheck } from '../../base/cannot-check.ts';
import { present } from '../../base/invariant.ts';
import { groupBy } from '../../base/lists.ts';
import { fewestCausesFirst, onePerCauseAndKind, realFirst } from '../../diagnosis/one-per-cause.ts';
import { writeReplays } from '../../formats/replay.ts';
import type { Finding, Report } from '../../formats/report.ts';
import type { ShardReport, StoredShard } from '../../formats/shard.ts';
import { simplestFirst } from '../../histories/search/counterexamples.ts';
import { isWithin } from '../../histories/search/signature.ts';
import { inTurns } from '../../histories/shrink/shrink-all.ts';
import { refuseIfNoFaultApplied, reportFrom } from '../build-report.ts';
import { joinedCoverage } from '../workers/shard-result.ts';
import type { Origin, ShardDetail } from './shard-report.ts';

const MOST_NAMED = 10;

export type Shards = readonly [StoredShard, ...StoredShard[]];

type ShardFinding = Origin & { readonly kind: Finding['kind']; readonly finding: Finding };

/** The shards of each scenario, in the order of first mention. */
export function byScenario(shards: readonly StoredShard[]): Shards[] {
  // Two files may give one name. But a path depends on where a shard ran, so it counts only when it must.
  return [...groupBy(shards, ({ report }) => report.scenario).values()].flatMap((named) =>
    named.length > named[0].report.shard.count
      ? [...groupBy(named, ({ report }) => report.shard.module).values()]
      : [named],
  );
}

/** Joins all the shards of one scenario's search, and writes the replay files of the findings into `out`. */
export function merge(shards: Shards, out: string | false, hasBaseline = false, isStrict = false): Report {
  checkAlike(shards);
  checkComplete(shards);
  if (hasBaseline) checkThorough(shards);
  const reports = shards.map(({ report }) => report).sort((a, b) => a.shard.index - b.shard.index);
  const first = present(reports[0], 'there is a shard');

  const coverage = joinedCoverage(reports.map(detailOf));
  // A shard goes on to second crashes only because it cannot know that another has a finding.
  const found = onePerCause(reports.filter((it) => coverage.failing === 0 || detailOf(it).coverage.failing > 0));
  const replays = found.map(({ replay }) => replay);
  const { paths, warning } = writeReplays(replays, out);
  if (warning) coverage.caveats.add('replay-unwritten', warning);
  const findings = found.map(({ finding }, at) => {
    // A shard's baseline has no say in the whole.
    const { accepted: _, newPaths: __, identity, ...own } = finding;
    return { ...own, ...(hasBaseline && { identity }), replay: paths[at] ?? null };
  });
  const { spareFlushes } = first;
  const { heading } = detailOf(first);
  if (findings.length === 0) refuseIfNoFaultApplied(heading, coverage);
  const strict = isStrict || reports.some((report) => report.strict) || undefined;
  return {
    ...reportFrom({ ...heading, strict }, coverage, findings),
    ...(spareFlushes && findings.length === 0 && { spareFlushes }),
  };
}

/** The version and the checksum have shown that this release wrote it. */
function detailOf({ shard }: ShardReport): ShardDetail {
  return shard.detail as ShardDetail;
}

/** Chooses among the shards' findings as a whole check chooses among its counterexamples. */
function onePerCause(reports: readonly ShardReport[]): ShardFinding[] {
  const all = reports.flatMap((report) =>
    report.findings.map((finding, at): ShardFinding => {
      const origin = present(detailOf(report).origins[at], 'each finding of a shard has an origin');
      return { ...origin, kind: finding.kind, finding };
    }),
  );
  const kept: ShardFinding[] = [];
  for (const one of all.sort((a, b) => simplestFirst(a.original, b.original))) {
    const covers = ({ kind, signature }: ShardFinding): boolean =>
      kind === one.kind && (isWithin(signature, one.original.signature) || isWithin(signature, one.signature));
    if (!kept.some(covers)) kept.push(one);
  }
  return onePerCauseAndKind(inTurns(kept).sort(fewestCausesFirst))
    .map(([one, names]) => ({ ...one, finding: { ...one.finding, ...names } }))
    .sort(realFirst);
}

function checkAlike([first, ...others]: Shards): void {
  const traitsOf = (report: ShardReport): Record<string, unknown> => {
    const { options, calls, isDeterministic } = detailOf(report);
    return { 'number of shards': report.shard.count, ...options, calls: isDeterministic ? calls : 'native' };
  };
  const expected = traitsOf(first.report);
  for (const { report, from } of others) {
    const actual = traitsOf(report);
    const trait = Object.keys({ ...expected, ...actual }).find((key) => !isDeepStrictEqual(expected[key], actual[key]));
    if (trait === undefined) continue;
    const [here, there] = [actual[trait], expected[trait]].map((value) => JSON.stringify(value) ?? 'not set');
    const difference =
      trait === 'calls'
        ? 'with no fault, the scenario had other operations or made other calls'
        : `its ${trait} is ${here}, not ${there}`;
    throw new CannotCheck(
      `Shard ${nameOf(report)} in ${from} does not match ${first.from}: ${difference}.`,
      trait === 'home'
        ? 'Only some shards saw it write to the home folder: set `home: true` in the scenario.'
        : 'Run every shard on the same code, with the same options.',
    );
  }
}

function checkComplete(shards: Shards): void {
  const seen = new Map<number, string>();
  for (const { report, from } of shards) {
    const earlier = seen.get(report.shard.index);
    if (earlier)
      throw new CannotCheck(`Shard ${nameOf(report)} is repeated: in ${earlier} and ${from}.`, 'Give each shard once.');
    seen.set(report.shard.index, from);
  }
  const { count } = shards[0].report.shard;
  const missing = Array.from({ length: count }, (_, at) => at + 1).filter((index) => !seen.has(index));
  if (missing.length === 0) return;
  const named = missing
    .slice(0, MOST_NAMED)
    .map((index) => `${index}/${count}`)
    .join(', ');
  const more = missing.length > MOST_NAMED ? ` and ${missing.length - MOST_NAMED} more` : '';
  throw new CannotCheck(
    missing.length === 1 ? `Shard ${named} is missing.` : `Shards ${named}${more} are missing.`,
    'Give the report of every shard. One that could not check this scenario printed none.',
  );
}

function checkThorough(shards: Shards): void {
  const hasty = shards.find(({ report }) => detailOf(report).isHasty);
  if (!hasty) return;
  throw new CannotCheck(
    `Shard ${nameOf(hasty.report)} in ${hasty.from} stopped at its first findings, so accepted ones could hide new ones.`,
    'Give each shard the same --baseline.',
  );
}

function nameOf({ shard }: ShardReport): string {
  return `${shard.index}/${shard.count}`;
}
