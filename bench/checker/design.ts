// An exhaustive check of a realistic store, from command to report, and how much of that is the store's own code.
import { spawnSync } from 'node:child_process';
import type { Report } from '../../index.ts';
import { check, COMMAND, insist, medians, OTHER_COMMAND, pathOf, tell } from './measure.ts';
import { sharesOf } from './profile.ts';

const FAULTS = ['power', 'kill', 'enospc'] as const;
const WORDS = ['check', pathOf('bench/checker/wal.ts'), '--depth', '1', '--faults', FAULTS.join(), '--budget', '600'];

let states = 0;
const checking = (command: string) => (): void => {
  const { stdout } = spawnSync(process.execPath, [command, ...WORDS, '--json', '--no-out'], { encoding: 'utf8' });
  const report: Report = JSON.parse(stdout);
  insist(report.verdict === 'pass' && report.exhaustive, 'an exhaustive pass');
  if (command === COMMAND) states = report.states;
};

const [own, other] = await medians(5, ...[COMMAND, ...OTHER_COMMAND].map(checking));
tell(`an exhaustive pass of a write-ahead log, in ${states} states`, own!, 's');
if (other) tell('against the other build', own! / other, 'times');

const url = new URL('wal.ts', import.meta.url);
const { samples } = await sharesOf(
  () => check(url, { faults: FAULTS, depth: 1, budget: 600, out: false }),
  (file) => (file.endsWith('/wal.ts') ? 'subject' : file.includes('/dist/') ? 'checker' : undefined),
);
tell("against the store's own code", (samples.subject + samples.checker + samples.neither) / samples.subject, 'times');
