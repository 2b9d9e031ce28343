// From command to report.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { COMMAND, insist, medians, OTHER_COMMAND, pathOf, tell } from './measure.ts';

function running(status: number, ...args: string[]): () => void {
  return () => insist(spawnSync(process.execPath, args).status === status, `exit ${status} from ${args.join(' ')}`);
}

const out = mkdtempSync(`${tmpdir()}/powercut-bench-`);
try {
  const [bare, help] = (await medians(21, running(0, '-e', ''), running(0, COMMAND, '--help'))) as [number, number];
  tell('--help against a bare Node start', help / bare, 'times', '2 or less');
  const checks: [string, number, string][] = [
    ['two saves with write-file-atomic, default faults', 1, pathOf('test/cases/write-file-atomic.mjs')],
    ['three correct saves, default faults', 0, pathOf('test/cases/textbook.mjs')],
    ['check store', 0, 'store'],
  ];
  for (const [name, status, scenario] of checks) {
    const commands = [COMMAND, ...OTHER_COMMAND].map((it) => running(status, it, 'check', scenario, '--out', out));
    const [own, other] = await medians(5, ...commands);
    tell(name, own!, 's');
    if (other) tell('  against the other build', own! / other, 'times');
  }
} finally {
  rmSync(out, { recursive: true });
}
