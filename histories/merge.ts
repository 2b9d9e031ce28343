import { isDeepStrictEqual } from 'node:util';
import { CannotCheck } from '../base/cannot-check.ts';
import type { FaultClass } from '../faults/fault-classes.ts';
import { isNeeded, telling } from './explain/clues.ts';
import { realFirst } from './explain/explain.ts';
import { writeReplays } from './replay-file.ts';
import type { Finding, Report } from './report.ts';
import { comesAfter } from './search/explorer.ts';
import { isSubset } from './search/suspects.ts';
import { UNEVEN_RECORDINGS } from './workers/part.ts';
import type { Read, ShardReport } from './workers/read-shards.ts';
import { isAbout, type Origin } from './workers/shard-report.ts';

const MOST_NAMED = 10;
/** Of the reasons why shards were not exhaustive, the first of these is the whole's. */
const REASONS = ['interrupt', 'findings', 'budget', 'states', 'recoveries', 'random', 'corrupt'] as const;

/** The shards of each scenario, in the order of first mention. */
export function byScenario(reads: readonly Read[]): Read[][] {
  const groupBy = (some: readonly Read[], keyOf: (report: ShardReport) => unknown): Read[][] => {
    const groups = new Map<unknown, Read[]>();
    for (const read of some) {
      const key = keyOf(read.report);
      if (!groups.get(key)?.push(read)) groups.set(key, [read]);
    }
    return [...groups.values()];
  };
  // Two files may give one name. But a path depends on where a shard ran, so it counts only when it must.
  return groupBy(reads, ({ scenario }) => scenario).flatMap((named) =>
    named.length > named[0]!.report.shard.count ? groupBy(named, ({ shard }) => shard.module) : [named],
  );
}

/** Joins all the shards of one scenario's search, and writes the replay files of the findings into `out`. */
export function merge(reads: readonly Read[], out: string | false, hasBaseline = false): Report {
  checkAlike(reads);
  checkComplete(reads);
  const hasty = hasBaseline && reads.find(({ report }) => report.shard.isHasty);
  if (hasty) {
    throw new CannotCheck(
      `Shard ${nameOf(hasty.report)} in ${hasty.from} stopped at its first findings, so accepted ones could hide new ones.`,
      'Give each shard the same --baseline.',
    );
  }
  const shards = reads.map(({ report }) => report).sort((a, b) => a.shard.index - b.shard.index);
  const { shard, spareFlushes, staleBaseline: _, ...first } = shards[0]!;
  const sum = (of: (report: ShardReport) => number): number => shards.reduce((total, one) => total + of(one), 0);

  const found = oneForEachCause(shards);
  const paths = out
    ? writeReplays(
        found.map(({ replay }) => replay),
        out,
      )
    : [];
  const findings = found.map(({ finding }, at) => {
    // A shard's baseline has no say in the whole.
    const { accepted: _, ...own } = finding;
    return { ...own, replay: paths[at] ?? null };
  });
  const classes = Object.keys(first.injected) as FaultClass[];
  const injected = Object.fromEntries(classes.map((fault) => [fault, sum((one) => one.injected[fault] ?? 0)]));
  const isUneven = shards.some((one) => one.shard.calls !== shard.calls);
  const reason = REASONS.find(
    (it) => shards.some(({ bound }) => bound?.reason === it) || (it === 'random' && isUneven),
  );
  const unfinished = shards.flatMap(({ bound }) => (bound && bound.reason !== 'shard' ? [bound.departures ?? -1] : []));
  const departures = Math.min(...unfinished);
  return {
    ...first,
    verdict: findings.length > 0 ? 'fail' : 'pass',
    exhaustive: reason === undefined,
    bound: reason ? { reason, departures: departures >= 0 && departures < Infinity ? departures : null } : null,
    states: sum((one) => one.states),
    recoveries: sum((one) => one.recoveries),
    failingStates: sum((one) => one.failingStates),
    workloads: sum((one) => one.workloads),
    operations: sum((one) => one.operations),
    injected,
    warnings: [
      ...shard.unused.filter((warning) => classes.some((fault) => isAbout(fault, warning) && injected[fault] === 0)),
      ...new Set([...shards.flatMap(({ warnings }) => warnings), ...(isUneven ? [UNEVEN_RECORDINGS] : [])]),
    ],
    findings,
    ...(spareFlushes && findings.length === 0 && { spareFlushes }),
  };
}

/** Chooses among the shards' findings as `explain` chooses among suspects. */
function oneForEachCause(shards: readonly ShardReport[]): (Origin & { finding: Finding })[] {
  const all = shards.flatMap(({ findings, shard }) =>
    findings.map((finding, at) => ({ ...shard.origins[at]!, finding })),
  );
  const order = ({ foundClues, rank }: Origin): number[] => [foundClues.length, ...rank];
  all.sort((a, b) => (comesAfter(order(a), order(b)) ? 1 : -1));

  const cases: typeof all = [];
  const turns = new Map<Origin, number>();
  for (const one of all) {
    const ofKind = cases.filter(({ finding }) => finding.kind === one.finding.kind);
    if (ofKind.some(({ clues }) => isSubset(clues, one.foundClues) || isSubset(clues, one.clues))) continue;
    cases.push(one);
    turns.set(one, ofKind.length);
  }
  const needs = ({ clues }: Origin): number => clues.filter(isNeeded).length;
  const isNew = telling();
  return cases
    .sort((a, b) => needs(a) - needs(b) || turns.get(a)! - turns.get(b)!)
    .filter(({ finding: { id, kind }, place }) => isNew(id, place, kind))
    .sort(realFirst);
}

function checkAlike([first, ...others]: readonly Read[]): void {
  const traitsOf = ({ shard, seed, depth, promise }: ShardReport): Record<string, unknown> => ({
    'number of shards': shard.count,
    seed,
    depth,
    promise,
    ...shard.options,
    calls: shard.native ? 'native' : shard.calls,
  });
  const expected = traitsOf(first!.report);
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
      `Shard ${nameOf(report)} in ${from} does not match ${first!.from}: ${difference}.`,
      'Run every shard on the same code, with the same options.',
    );
  }
}

function checkComplete(reads: readonly Read[]): void {
  const seen = new Map<number, string>();
  for (const { report, from } of reads) {
    const earlier = seen.get(report.shard.index);
    if (earlier)
      throw new CannotCheck(`Shard ${nameOf(report)} is repeated: in ${earlier} and ${from}.`, 'Give each shard once.');
    seen.set(report.shard.index, from);
  }
  const { count } = reads[0]!.report.shard;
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

function nameOf({ shard }: ShardReport): string {
  return `${shard.index}/${shard.count}`;
}
