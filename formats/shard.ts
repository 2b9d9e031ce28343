/** A shard's report is an ordinary report with a note for `merge`, sealed by a checksum. */
import { createRequire } from 'node:module';
import { CannotCheck } from '../base/cannot-check.ts';
import { digestOf } from '../base/digest.ts';
import { isRecord } from '../base/input.ts';
import { canonicalJson, damaged, parseJson, readText, type StoredFile } from './json.ts';
import type { Finding, Report, ShardNote } from './report.ts';

const AGAIN = 'Save all that `powercut check --shard i/n --json` prints on standard output, and nothing else.';
const REPORT_FILE: StoredFile = { noun: 'report', ifUnreadable: 'Check the path.', ifDamaged: AGAIN };

export interface ShardReport extends Report {
  readonly shard: ShardNote;
}

/** A shard's report, and where it was read. */
export interface StoredShard {
  readonly report: ShardReport;
  readonly from: string;
}

export function sealed<F extends Finding>(report: Report<F>, note: Omit<ShardNote, 'version' | 'checksum'>): Report<F> {
  const shard = { ...note, version: ownVersion(), checksum: '' };
  return { ...report, shard: { ...shard, checksum: checksumOf({ ...report, shard }) } };
}

/** The reports in a file: one on each line, as `--json` prints them. */
export function readShards(file: string): StoredShard[] {
  // Only a report's own first brace stands at the start of a line, even once a formatter has spread it over many.
  const pieces = readText(REPORT_FILE, file)
    .split(/^(?=\{)/m)
    .filter((piece) => piece.trim());
  if (pieces.length === 0) throw new CannotCheck(`${file} is empty: its shard could not check, or did not end.`, AGAIN);
  return pieces.map((piece, at) => {
    const from = pieces.length > 1 ? `${file} (report ${at + 1})` : file;
    return { report: parse(piece, from), from };
  });
}

function parse(text: string, from: string): ShardReport {
  const content = parseJson(REPORT_FILE, from, text);
  if (!isRecord(content) || typeof content.scenario !== 'string' || !Array.isArray(content.findings))
    throw damaged(REPORT_FILE, from, 'it is not a report');
  if (!isRecord(content.shard))
    throw new CannotCheck(`${from} is the report of a whole search, not of a shard.`, AGAIN);
  if (content.shard.version !== ownVersion()) {
    throw new CannotCheck(
      `${from} was made by powercut version ${String(content.shard.version)}, and this is ${ownVersion()}.`,
      'Run every shard, and the merge, with one version.',
    );
  }
  const report = content as unknown as ShardReport;
  if (report.shard.checksum !== checksumOf(report)) throw damaged(REPORT_FILE, from, 'its checksum does not match');
  return report;
}

export function ownVersion(): string {
  return (createRequire(import.meta.url)('powercut/package.json') as { version: string }).version;
}

/** Leaves out what a baseline changes. */
function checksumOf(report: ShardReport): string {
  const findings = report.findings.map((finding) => ({ ...finding, accepted: undefined, newPaths: undefined }));
  const shard = { ...report.shard, checksum: undefined };
  return digestOf(canonicalJson({ ...report, verdict: undefined, staleBaseline: undefined, findings, shard }));
}
