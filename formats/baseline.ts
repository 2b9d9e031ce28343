/** A baseline lists the findings that are known, so that only new ones fail a check. */
import { isRecord } from '../base/input.ts';
import { unnumbered } from '../base/numbering.ts';
import { damaged, readVersioned, type VersionedFile } from './json.ts';
import type { Finding, Report } from './report.ts';
import { writeWhole } from './write-whole.ts';

const VERSION = 1;
const BASELINE: VersionedFile = {
  noun: 'baseline',
  format: 'baseline',
  versions: [VERSION],
  ifUnreadable: 'Check the path, or create it with --update-baseline.',
  ifDamaged: 'Mend it, or delete it and check with --update-baseline.',
};

/** A finding that is known, and does not fail a check. The summary is only for the reader. */
export interface Accepted {
  readonly scenario: string;
  readonly id: string;
  readonly summary: string;
  /** Flushes that are missing from one directory share an id, so one beyond these is a new bug. */
  readonly directoryFlushes?: readonly KnownFlush[] | undefined;
  /** The files for which it is accepted. Without it, as the first release wrote entries, for all that share the id. */
  readonly limitedTo?: readonly string[] | undefined;
  /** Knows the finding again after its temporary files were given other names. */
  readonly lastingId?: string | undefined;
}

interface KnownFlush {
  readonly after: string;
  readonly site: string | null;
}

function directoryFlushesOf({ flushes }: Finding): KnownFlush[] {
  return flushes
    .filter(({ target }) => target === 'directory')
    .map(({ after: { call, path, to, site } }) => ({ after: `${call} ${unnumbered(to ?? path)}`, site: site ?? null }));
}

/** Whether an entry is about this finding, even if that has grown since. */
function isAbout({ id, lastingId }: Accepted, finding: Finding): boolean {
  const { identity } = finding;
  return (
    id === finding.id || (identity !== undefined && (identity.ids.includes(id) || identity.lastingId === lastingId))
  );
}

/** The files that a finding harms, and that none of its entries accepts. */
function newPathsOf({ identity }: Finding, entries: readonly Accepted[]): string[] {
  return (identity?.paths ?? []).filter((path) => !entries.some(({ limitedTo }) => limitedTo?.includes(path) ?? true));
}

/** A flush is known by its name or by its line, since either may change. */
function knowsFlushes({ directoryFlushes: known }: Accepted, finding: Finding): boolean {
  if (!known) return true;
  const needed = directoryFlushesOf(finding);
  const isKnown = ({ after, site }: KnownFlush): boolean => known.some((it) => it.after === after || it.site === site);
  return needed.length <= known.length && needed.every(isKnown);
}

export function readBaseline(file: string): Accepted[] {
  const content = readVersioned(BASELINE, file);
  if (!Array.isArray(content.accepted)) throw damaged(BASELINE, file, '"accepted" is not a list');
  return content.accepted.map((entry: unknown, at) => {
    if (!isRecord(entry) || typeof entry.scenario !== 'string' || typeof entry.id !== 'string') {
      throw damaged(BASELINE, file, `entry ${at + 1} lacks a "scenario" or an "id"`);
    }
    const { directoryFlushes = [] } = entry;
    if (!Array.isArray(directoryFlushes) || !directoryFlushes.every(isRecord))
      throw damaged(BASELINE, file, `the "directoryFlushes" of entry ${at + 1} are not a list of objects`);
    const { limitedTo = [] } = entry;
    if (!Array.isArray(limitedTo) || limitedTo.some((path) => typeof path !== 'string'))
      throw damaged(BASELINE, file, `the "limitedTo" of entry ${at + 1} is not a list of paths`);
    // Other fields, such as a note on why it is accepted, are the user's to keep.
    return {
      ...entry,
      scenario: entry.scenario,
      id: entry.id,
      summary: typeof entry.summary === 'string' ? entry.summary : '',
    };
  });
}

export function writeBaseline(file: string, entries: readonly Accepted[]): void {
  const key = ({ scenario, id }: Accepted): string => `${scenario}\0${id}`;
  const accepted = entries.toSorted((a, b) => (key(a) < key(b) ? -1 : 1));
  writeWhole(file, `${JSON.stringify({ format: 'powercut-baseline', version: VERSION, accepted }, null, 2)}\n`);
}

/** The entries once all of a report's findings are accepted. Stale ones go if the search could have found them. */
export function accepting(
  entries: readonly Accepted[],
  { scenario, findings }: Report,
  dropsStale: boolean,
): Accepted[] {
  const isFound = (entry: Accepted): boolean => findings.some((finding) => isAbout(entry, finding));
  const own = entries.filter((entry) => entry.scenario === scenario && (!dropsStale || isFound(entry)));
  for (const finding of findings) {
    if (own.some((entry) => isAbout(entry, finding))) continue;
    own.push({ scenario, id: finding.identity?.ids[0] ?? finding.id, summary: finding.summary, limitedTo: [] });
  }
  const current = own.map((entry) =>
    covering(
      entry,
      findings.filter((it) => isAbout(entry, it)),
      dropsStale,
    ),
  );
  return [...entries.filter((entry) => entry.scenario !== scenario), ...current];
}

/** The entry as it must be to accept these findings. If they are all there is, it accepts no other files. */
function covering(entry: Accepted, findings: readonly Finding[], areAll: boolean): Accepted {
  const [first] = findings;
  if (!first) return entry;
  const needed = findings.flatMap(directoryFlushesOf);
  const isKnown = entry.directoryFlushes ? findings.every((it) => knowsFlushes(entry, it)) : needed.length === 0;
  const paths = findings.flatMap(({ identity }) => identity?.paths ?? []);
  const before = areAll ? [] : entry.limitedTo;
  const isLimited = first.identity !== undefined && before !== undefined;
  return {
    ...entry,
    ...(!isKnown && { directoryFlushes: needed }),
    limitedTo: isLimited ? [...new Set([...before, ...paths])].sort() : undefined,
    lastingId: first.identity?.lastingId,
  };
}

/** The report, failing only for findings that the baseline lacks. */
export function withBaseline<F extends Finding>(report: Report<F>, entries: readonly Accepted[]): Report<F> {
  const own = entries.filter(({ scenario }) => scenario === report.scenario);
  const findings = report.findings.map((finding): F => {
    const known = own.filter((entry) => isAbout(entry, finding) && knowsFlushes(entry, finding));
    const newPaths = known.length > 0 ? newPathsOf(finding, known) : [];
    // Copied by descriptors, since a live finding's `volume` is not enumerable.
    const copy = Object.defineProperties({}, Object.getOwnPropertyDescriptors(finding)) as F;
    return Object.assign(
      copy,
      { accepted: known.length > 0 && newPaths.length === 0 },
      newPaths.length > 0 && { newPaths },
    );
  });
  return {
    ...report,
    verdict: findings.every(({ accepted }) => accepted) ? 'pass' : 'fail',
    findings,
    staleBaseline: own
      .filter((entry) => !findings.some((finding) => isAbout(entry, finding)))
      .map(({ id, summary }) => ({ id, summary })),
  };
}
