import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';

interface Expectation {
  verdict: string;
  only?: string[];
  some?: string[];
  exhaustive?: boolean;
  recoveriesAtMost?: number;
}

/** Whether a report is what a row of a case's `expected` says. */
export function meets(report, { verdict, only, some = [], exhaustive, recoveriesAtMost = Infinity }: Expectation) {
  const kinds = [...new Set<string>(report.findings.map(({ kind }) => kind))].sort();
  const hasKinds = only ? kinds.join() === only.toSorted().join() : some.every((kind) => kinds.includes(kind));
  const isCovered = (exhaustive ?? report.exhaustive) === report.exhaustive && report.recoveries <= recoveriesAtMost;
  return report.verdict === verdict && hasKinds && isCovered;
}

/** Runs each row of each case in a folder that is not native. */
export async function checkCases([program, ...args]: string[], folder: string) {
  const rows = [];
  for (const name of readdirSync(folder).filter((file) => file.endsWith('.mjs'))) {
    const file = join(folder, name);
    if (readFileSync(file, 'utf8').includes('native: true')) continue;
    for (const row of (await import(pathToFileURL(file).href)).expected) {
      const flags = ['faults', 'depth', 'promise'].flatMap((flag) =>
        row[flag] ? [`--${flag}`, String(row[flag])] : [],
      );
      const began = performance.now();
      const { status, stdout, stderr } = spawnSync(program!, [...args, 'check', file, '--json', '--no-out', ...flags], {
        encoding: 'utf8',
      });
      const isExpected = status === (row.verdict === 'pass' ? 0 : 1) && meets(JSON.parse(stdout), row);
      rows.push({
        name,
        flags: flags.join(' '),
        isExpected,
        seconds: Math.round(performance.now() - began) / 1000,
        stderr,
      });
    }
  }
  return rows;
}
