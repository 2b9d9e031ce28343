import { readFileSync } from 'node:fs';
import { CannotCheck } from '../../base/cannot-check.ts';
import { isRecord } from '../input/validate.ts';
import type { Report } from '../report.ts';
import { checksumOf, ownVersion, type ShardNote } from './shard-report.ts';

export interface ShardReport extends Report {
  readonly shard: ShardNote;
}

/** A shard's report, and where it was read. */
export interface Read {
  readonly report: ShardReport;
  readonly from: string;
}

const AGAIN = 'Save all that `powercut check --shard i/n --json` prints on standard output, and nothing else.';

/** The reports in a file: one on each line, as `--json` prints them. */
export function readShards(file: string): Read[] {
  let text: string;
  try {
    text = new TextDecoder().decode(readFileSync(file));
  } catch (error) {
    throw new CannotCheck(`Could not read the report ${file}: ${(error as Error).message}.`, 'Check the path.');
  }
  // Only a report's own first brace stands at the start of a line, even once a formatter has spread it over many.
  const pieces = text.split(/^(?=\{)/m).filter((piece) => piece.trim());
  if (pieces.length === 0) throw new CannotCheck(`${file} is empty: its shard could not check, or did not end.`, AGAIN);
  return pieces.map((piece, at) => {
    const from = pieces.length > 1 ? `${file} (report ${at + 1})` : file;
    return { report: parse(piece, from), from };
  });
}

function parse(text: string, from: string): ShardReport {
  const damaged = (why: string): CannotCheck => new CannotCheck(`${from} is damaged: ${why}.`, AGAIN);
  let content: unknown;
  try {
    content = JSON.parse(text);
  } catch (error) {
    throw damaged(`it is not JSON in UTF-8 (${(error as Error).message})`);
  }
  if (!isRecord(content) || typeof content.scenario !== 'string' || !Array.isArray(content.findings))
    throw damaged('it is not a report');
  if (!isRecord(content.shard))
    throw new CannotCheck(`${from} is the report of a whole search, not of a shard.`, AGAIN);
  if (content.shard.version !== ownVersion()) {
    throw new CannotCheck(
      `${from} was made by powercut version ${String(content.shard.version)}, and this is ${ownVersion()}.`,
      'Run every shard, and the merge, with one version.',
    );
  }
  const report = content as unknown as ShardReport;
  if (report.shard.checksum !== checksumOf(report)) throw damaged('its checksum does not match');
  return report;
}
