// The sentences that every form of a report shares. They come out plain, and each form escapes them in its own way.
import { groupBy } from '../base/lists.ts';
import type { Finding, ReplayReport, Report } from '../formats/report.ts';
import { counted, plain, shellWord } from './plain.ts';
import { objectOf } from './rows.ts';

export type Labelled = readonly [label: string, text: string];

export function titleOf({ scenario }: Report, { summary, accepted }: Finding): string {
  return plain(`${scenario}: ${summary}${accepted ? ' (accepted)' : ''}`);
}

export function markOf(isReached: boolean | null): '✗' | '✓' | '?' {
  return isReached === null ? '?' : isReached ? '✗' : '✓';
}

export function expectedOf({ expected }: Finding): string[] {
  return expected.length > 0 ? [...new Set(expected)].map(plain) : ['a state that the promise accepts'];
}

export function replayCommand({ replay }: Finding): string | undefined {
  return replay === null ? undefined : `powercut replay ${shellWord(replay)}`;
}

/** The manual is part of the package. */
export function recipeOf({ recipe }: Finding): string | undefined {
  return recipe ? `"${plain(recipe)}", in node_modules/powercut/docs/recipes.md` : undefined;
}

const SYMPTOMS = { empty: 'is empty', zeros: 'holds zeros', truncated: 'is cut short', missing: 'is missing' } as const;
const MOST_SYMPTOMS = 6;
const MOST_FRAMES = 8;

/** What there is to say between the state that was read and the fix. */
export function notesOf({ fs, findings }: Report, finding: Finding): Labelled[] {
  const { difference, symptoms, profiles, withLargerData, newPaths, stack, explanation } = finding;
  const notes: Labelled[] = [];
  if (difference) notes.push(['Difference', plain(difference)]);
  if (symptoms.length > 0) {
    const told = symptoms.slice(0, MOST_SYMPTOMS).map(({ path, symptom }) => `${plain(path)} ${SYMPTOMS[symptom]}`);
    if (symptoms.length > told.length) told.push(`${symptoms.length - told.length} more`);
    notes.push(['Symptoms', told.join('; ')]);
  }
  const reached = Object.values(profiles);
  const documented = Object.entries(finding.documentedProfiles ?? {});
  if (withLargerData) {
    const names = withLargerData.map(plain).join(', ');
    notes.push([
      'Filesystems',
      `${names} can do this too once a write crosses a 4 KiB boundary. Check with larger data.`,
    ]);
  } else if (!reached.includes(true) && reached.includes(false) && !documented.some(([name]) => name === fs)) {
    const others = reached.includes(null)
      ? 'a short search found it on no real filesystem'
      : 'no real filesystem does with these operations';
    notes.push([
      'Filesystems',
      `only the ${plain(fs)} profile ${reached.includes(null) ? 'is known to reach' : 'reaches'} this; ${others}.`,
    ]);
  }
  if (documented.length > 0) {
    const marks = documented.map(([name, isReached]) => `${plain(name)} ${markOf(isReached)}`).join('  ');
    const throwsThere =
      finding.documentedProfiles?.ntfs && finding.flushes.some(({ target }) => target === 'directory');
    notes.push(['By documentation', marks + (throwsThere ? '  (for a fix that works on Windows, use --fs ntfs)' : '')]);
  }
  if (newPaths)
    notes.push(['Baseline', `it accepts this for other files, but not for ${newPaths.map(plain).join(', ')}.`]);
  for (const other of findings.filter((it) => it !== finding && it.cause === finding.cause)) {
    const replay = replayCommand(other);
    notes.push(['Same cause', `${plain(other.summary)}${replay ? ` (${replay})` : ''}`]);
  }
  if (stack.length > 1) notes.push(['Stack', stackOf(stack)]);
  if (explanation) notes.push(['Cause', plain(explanation)]);
  return notes;
}

function stackOf(frames: readonly string[]): string {
  const shown = frames.length > MOST_FRAMES ? [...frames.slice(0, MOST_FRAMES - 2), '…', ...frames.slice(-1)] : frames;
  return shown.map(plain).join(' ← ');
}

/** One finding for each cause: the one that it is named after, unless a baseline accepts that and not another. */
export function toldFindings({ findings }: Report): Finding[] {
  const causes = [...groupBy(findings, ({ cause }) => cause).values()];
  return causes.map((same) => {
    const named = same.find(({ id, cause }) => id === cause) ?? same[0];
    return [named, ...same].find(({ accepted }) => !accepted) ?? named;
  });
}

export function isInterrupted({ bound }: Report): boolean {
  return bound?.reason === 'interrupt';
}

/** Why a report that has nothing new to show is still no pass, if it is none. Its status is then 2. */
export function whyNoVerdict(report: Report): string | undefined {
  const { verdict, strict, bound } = report;
  if (verdict === 'fail') return undefined;
  if (isInterrupted(report)) return 'Interrupted, so there is no verdict.';
  if (!strict || !bound || bound.reason === 'shard') return undefined;
  const reasons = [BOUNDS[bound.reason][0], ...report.unexplored.map(({ code }) => code)];
  return `Not exhaustive (${[...new Set(reasons)].join('; ')}), so under strict there is no verdict.`;
}

export function verdictOf(report: Report | ReplayReport): { mark: '✓' | '✗' | '!'; text: string } {
  const { exhaustive } = report;
  const findings = toldFindings(report);
  const name = plain(report.scenario) + (report.shard ? ` (shard ${report.shard.index}/${report.shard.count})` : '');
  if ('replayed' in report) {
    const text = {
      reproduced: 'reproduced',
      changed: 'the recorded history no longer fits the code, but its operations still fail',
      passes: `no longer fails${exhaustive ? '' : ', in a search that was not exhaustive'}`,
    }[report.replayed];
    return { mark: report.verdict === 'pass' ? '✓' : '✗', text: `${name}: ${text}` };
  }
  const accepted = findings.filter((finding) => finding.accepted).length;
  const besides = accepted > 0 ? `, ${counted(accepted, 'finding')} accepted by the baseline` : '';
  if (report.verdict === 'fail') {
    return {
      mark: '✗',
      text: `${name}: ${counted(findings.length - accepted, accepted > 0 ? 'new finding' : 'finding')}${besides}`,
    };
  }
  if (isInterrupted(report)) return { mark: '!', text: `${name}: interrupted, so there is no verdict${besides}` };
  if (whyNoVerdict(report))
    return { mark: '!', text: `${name}: not exhaustive, so under strict there is no verdict${besides}` };
  return { mark: '✓', text: `${name}: passed${exhaustive ? '' : ', but the search was not exhaustive'}${besides}` };
}

const BOUNDS: Readonly<Record<NonNullable<Report['bound']>['reason'], readonly [why: string, further: string]>> = {
  budget: ['the time ran out', 'To go further, raise --budget SECONDS, or use fewer operations or faults.'],
  recoveries: ['the limit on recoveries was reached', 'To go further, raise --recoveries N.'],
  states: ['the limit on states was reached', 'To go further, raise --states N.'],
  findings: ['it ended early, with a finding', 'To look for more, give a --budget SECONDS, and no --first.'],
  interrupt: ['it was interrupted', 'Run it again, and let it end.'],
  random: ['histories were drawn at random', 'To go further, raise --states N, or try another --seed.'],
  shard: [
    'this shard finished, but it is only a share',
    'Join the --json reports of all shards with `powercut merge`.',
  ],
  unexplored: ['some things were left unexplored', 'The manual gives the remedy for each code, in unexplored.md.'],
  corrupt: ['changed bytes are always sampled', 'To go further, try another --seed.'],
};

function searchOf({ bound, symptom, cuts }: Report): string {
  const only = symptom ? ` Only failures with the symptom "${symptom}" count.` : '';
  if (!bound) return `exhaustive: recovery was given every answer that the fault model allows.${only}`;
  const [why, further] = BOUNDS[bound.reason];
  const reach =
    bound.departures === null
      ? ''
      : ` Each cut with no I/O fault was covered to ${counted(bound.departures, 'departure')} from all kept and all lost.`;
  const tried = cuts ? ` It tried ${counted(cuts.visited)} of ${counted(cuts.total, 'cut')}.` : '';
  return `not exhaustive: ${why}.${tried}${reach}${only} ${further}`;
}

const SECOND_CRASHES = 'some histories with a second crash were tried too. For all of them, use --depth 2.';

function ordersOf({ count, switches, isComplete }: NonNullable<Report['interleavings']>): string {
  const most = `${switches} switch${switches === 1 ? '' : 'es'}`;
  const reach = isComplete ? `all that differ, which take up to ${most}` : `all with up to ${most}, and some with more`;
  return `${counted(count, 'interleaving')} of the processes: ${reach}`;
}

/** What was covered, and all else that belongs to the report and not to one finding. */
export function coverageOf(report: Report | ReplayReport): Labelled[] {
  const { operations, workloads, states, failingStates, recoveries, spareFlushes, staleBaseline = [] } = report;
  const isOneHistory = 'replayed' in report && report.replayed !== 'passes';
  if (isOneHistory) return [];
  const work = `${counted(operations, 'operation')}${workloads > 1 ? ` in ${counted(workloads, 'workload')}` : ''}`;
  const failing = failingStates > 0 ? ` (${counted(failingStates)} failing)` : '';
  const modules = report.freshModules ? 'fresh modules at each reboot' : 'modules loaded once';
  const faults = Object.entries(report.injected).map(([fault, count]) => `${fault} in ${counted(count, 'state')}`);
  const spare = spareFlushes?.map((step) => `${step.call} ${objectOf(step)}${step.site ? ` (${step.site})` : ''}`);
  const lines: Labelled[] = [
    ['Covered', `${work}, ${counted(states, 'crash state')}${failing}, ${counted(recoveries, 'recovery')}`],
    ...(report.interleavings ? [['Orders', ordersOf(report.interleavings)] as const] : []),
    ['Faults', faults.join(', ')],
    [
      'Model',
      `profile ${report.fs}, depth ${report.depth}, promise ${report.promise}, seed ${report.seed}, ${modules}`,
    ],
    ['Search', searchOf(report)],
    ...(report.triedSecondCrashes ? [['Deeper', SECOND_CRASHES] as const] : []),
    ...(spare?.length === 0 ? ['no flush was found that can go'] : (spare ?? [])).map(
      (text) => ['Spare', text] as const,
    ),
    ...staleBaseline.map(
      ({ id, summary }) => ['Stale', `the baseline accepts ${id}, which was not found: ${summary}`] as const,
    ),
    ...report.unexplored.map(
      ({ code, text, site }) =>
        ['Unexplored', `${text}${site && !text.includes(site) ? ` (${site})` : ''} [${code}]`] as const,
    ),
    ...report.warnings
      .filter((warning) => !report.unexplored.some(({ text }) => text === warning))
      .map((warning) => ['Warning', warning] as const),
  ];
  return lines.map(([label, text]) => [label, plain(text)]);
}

/** A scenario's part of a run: its report, or why there is none. */
export type Result = { readonly seconds: number } & (
  | { readonly report: Report }
  | { readonly scenario: string; readonly error: string }
);
