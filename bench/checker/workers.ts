// The same exhaustive searches by the command, with one worker and with two.
import { spawnSync } from 'node:child_process';
import { isDeepStrictEqual } from 'node:util';
import type { Report } from '../../index.ts';
import { COMMAND, insist, medians, pathOf, tell } from './measure.ts';

const SEARCHES: Record<string, string[]> = {
  'one cut of 2^20 states': [pathOf('bench/checker/one-cut.ts')],
  'the store, 60 generated workloads': ['store-generated', '--runs', '60', '--faults', 'power,kill', '--depth', '1'],
  'a write-ahead log, default faults': [pathOf('bench/checker/wal.ts'), '--depth', '1'],
};

for (const [name, args] of Object.entries(SEARCHES)) {
  const reports: Report[] = [];
  const using = (workers: number) => (): void => {
    const command = [COMMAND, 'check', ...args, '--workers', String(workers), '--budget', '3600', '--no-out', '--json'];
    reports.push({ ...JSON.parse(spawnSync(process.execPath, command, { encoding: 'utf8' }).stdout), recoveries: 0 });
  };
  const [one, two] = await medians(1, using(1), using(2));
  insist(
    reports.every((report) => report.exhaustive && isDeepStrictEqual(report, reports[0])),
    'the same exhaustive report',
  );
  tell(`${name}: one worker`, one!, 's');
  tell(`${name}: speed with two`, one! / two!, 'times', '1.6 or more');
}
