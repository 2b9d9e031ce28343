// From command to report.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { COMMAND, insist, medians, pathOf, tell } from './measure.ts';

function running(status: number, ...args: string[]): () => void {
  return () => insist(spawnSync(process.execPath, args).status === status, `exit ${status} from ${args.join(' ')}`);
}

const out = mkdtempSync(`${tmpdir()}/powercut-bench-`);
try {
  const [bare, help] = (await medians(21, running(0, '-e', ''), running(0, COMMAND, '--help'))) as [number, number];
  tell('--help against a bare Node start', help / bare, 'times', '2 or less');
  const saves = running(1, COMMAND, 'check', pathOf('test/cases/write-file-atomic.mjs'), '--out', out);
  tell('two saves with write-file-atomic, default faults', (await medians(7, saves))[0]!, 's', 'under 1');
  tell('check store', (await medians(3, running(0, COMMAND, 'check', 'store', '--out', out)))[0]!, 's', 'under 10');
} finally {
  rmSync(out, { recursive: true });
}
