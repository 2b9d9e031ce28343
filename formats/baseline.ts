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

function entryFor(scenario: string, finding: Finding): Accepted {
  const directoryFlushes = directoryFlushesOf(finding);
  return {
    scenario,
    id: finding.id,
    summary: finding.summary,
    ...(directoryFlushes.length > 0 && { directoryFlushes }),
  };
}

/** A flush is known by its name or by its line, since either may change. */
function covers({ id, directoryFlushes: known }: Accepted, finding: Finding): boolean {
  if (id !== finding.id) return false;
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
  const kept = entries.filter(
    (entry) => entry.scenario !== scenario || !dropsStale || findings.some(({ id }) => id === entry.id),
  );
  const fresh = findings.filter(({ id }) => !kept.some((entry) => entry.scenario === scenario && entry.id === id));
  const current = (entry: Accepted): Accepted => {
    const grown = findings.find((it) => entry.scenario === scenario && it.id === entry.id && !covers(entry, it));
    return grown ? { ...entry, directoryFlushes: directoryFlushesOf(grown) } : entry;
  };
  return [...kept.map(current), ...fresh.map((finding) => entryFor(scenario, finding))];
}

/** The report, failing only for findings that the baseline lacks. */
export function withBaseline<F extends Finding>(report: Report<F>, entries: readonly Accepted[]): Report<F> {
  const own = entries.filter(({ scenario }) => scenario === report.scenario);
  // Copied by descriptors, since a live finding's `volume` is not enumerable.
  const findings = report.findings.map((finding): F =>
    Object.assign(Object.defineProperties({}, Object.getOwnPropertyDescriptors(finding)) as F, {
      accepted: own.some((entry) => covers(entry, finding)),
    }),
  );
  return {
    ...report,
    verdict: findings.every(({ accepted }) => accepted) ? 'pass' : 'fail',
    findings,
    staleBaseline: own
      .filter((entry) => !findings.some(({ id }) => id === entry.id))
      .map(({ id, summary }) => ({ id, summary })),
  };
}
