import { readFileSync } from 'node:fs';
import { CannotCheck } from '../faults/cannot-check.ts';
import { isRecord } from './input/validate.ts';
import { writeWhole } from './replay-file.ts';
import type { Finding, Report } from './report.ts';

const FORMAT = 'powercut-baseline';
const VERSION = 1;

/** A finding that is known, and does not fail a check. The summary is only for the reader. */
export interface Accepted {
  readonly scenario: string;
  readonly id: string;
  readonly summary: string;
}

export function readBaseline(file: string): Accepted[] {
  const damaged = (why: string): CannotCheck =>
    new CannotCheck(
      `The baseline ${file} is damaged: ${why}.`,
      'Mend it, or delete it and check with --update-baseline.',
    );
  let content: unknown;
  try {
    content = JSON.parse(new TextDecoder().decode(readFileSync(file)));
  } catch (error) {
    const { message } = error as Error;
    if (error instanceof SyntaxError) throw damaged(`it is not JSON in UTF-8 (${message})`);
    throw new CannotCheck(
      `Could not read the baseline ${file}: ${message}.`,
      'Check the path, or create it with --update-baseline.',
    );
  }
  if (!isRecord(content) || content.format !== FORMAT) throw damaged(`its "format" is not "${FORMAT}"`);
  if (content.version !== VERSION) {
    throw new CannotCheck(
      `${file} has baseline format version ${String(content.version)}; this release reads ${VERSION}.`,
      'Upgrade powercut.',
    );
  }
  if (!Array.isArray(content.accepted)) throw damaged('"accepted" is not a list');
  return content.accepted.map((entry: unknown, at) => {
    if (!isRecord(entry) || typeof entry.scenario !== 'string' || typeof entry.id !== 'string') {
      throw damaged(`entry ${at + 1} lacks a "scenario" or an "id"`);
    }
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
  writeWhole(file, `${JSON.stringify({ format: FORMAT, version: VERSION, accepted }, null, 2)}\n`);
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
  return [...kept, ...fresh.map(({ id, summary }) => ({ scenario, id, summary }))];
}

/** The report, failing only for findings that the baseline lacks. */
export function withBaseline<F extends Finding>(report: Report<F>, entries: readonly Accepted[]): Report<F> {
  const own = entries.filter(({ scenario }) => scenario === report.scenario);
  // Copied by descriptors, since a live finding's `volume` is not enumerable.
  const findings = report.findings.map((finding): F =>
    Object.assign(Object.defineProperties({}, Object.getOwnPropertyDescriptors(finding)) as F, {
      accepted: own.some(({ id }) => id === finding.id),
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
