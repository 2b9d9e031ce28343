// From command to report.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { fileURLToPath } from 'node:url';
import { insist, medians, tell } from './measure.ts';

const pathOf = (relative: string): string => fileURLToPath(new URL(`../../${relative}`, import.meta.url));
const command = pathOf('dist/cli/main.js');

function running(status: number, ...args: string[]): () => void {
  return () => insist(spawnSync(process.execPath, args).status === status, `exit ${status} from ${args.join(' ')}`);
}

const out = mkdtempSync(`${tmpdir()}/powercut-bench-`);
try {
  const [bare, help] = (await medians(21, running(0, '-e', ''), running(0, command, '--help'))) as [number, number];
  tell('--help against a bare Node start', help / bare, 'times', '2 or less');
  const saves = running(1, command, 'check', pathOf('test/cases/write-file-atomic.mjs'), '--out', out);
  tell('two saves with write-file-atomic, default faults', (await medians(7, saves))[0]!, 's', 'under 1');
  tell('check store', (await medians(3, running(0, command, 'check', 'store', '--out', out)))[0]!, 's', 'under 10');
} finally {
  rmSync(out, { recursive: true });
}
