// npm run bench -- workers. The same exhaustive searches by the command, with one worker and with two.
import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { isDeepStrictEqual } from 'node:util';
import type { Report } from '../index.ts';
import { insist, medians, tell } from './checker/measure.ts';

const MAIN = fileURLToPath(new URL('../dist/cli/main.js', import.meta.url));
const SUBJECTS = new URL('workers-subjects.mjs', import.meta.url).href;
const SEARCHES: Record<string, string[]> = {
  'one cut of 2^17 states': [`${SUBJECTS}#oneCut`],
  'write-file-atomic, 3 saves, depth 2': [`${SUBJECTS}#saves`],
  'the store, 12 generated workloads': ['store-generated', '--runs', '12', '--faults', 'power,kill'],
};

for (const [name, args] of Object.entries(SEARCHES)) {
  const reports: Report[] = [];
  const using = (workers: number) => (): void => {
    const command = [MAIN, 'check', ...args, '--workers', String(workers), '--budget', '3600', '--no-out', '--json'];
    reports.push({ ...JSON.parse(spawnSync(process.execPath, command, { encoding: 'utf8' }).stdout), recoveries: 0 });
  };
  const [one, two] = await medians(3, using(1), using(2));
  insist(
    reports.every((report) => report.exhaustive && isDeepStrictEqual(report, reports[0])),
    'the same exhaustive report',
  );
  tell(`${name}: one worker`, one!, 's');
  tell(`${name}: speed with two`, one! / two!, 'times', '≥ 1.7');
}
