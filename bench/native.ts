// What a recovery of a small C program costs, alone and with a 7 MB file beside its log, against the floor: starting the
// checker under the same strace. Given the folder of another build, it measures that too, in turns.
// Run: npm run build && npx tsx bench/native.ts [STATES] [OTHER-BUILD]
import { execFileSync, spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { requireStrace, straceCommand } from '../native/runner/launch.ts';

const [states = '5000', other] = process.argv.slice(2);
const builds = [fileURLToPath(new URL('..', import.meta.url)), ...(other ? [resolve(other)] : [])];
const folder = mkdtempSync(`${tmpdir()}/bench-native-`);
const program = `${folder}/ledger`;

const SETUPS = { 'the ledger': ': > ledger', 'with 7 MB beside it': ': > ledger; seq 1000000 > beside' };
const STARTS = 1000;

/** The first process of a PID namespace inherits every orphan, so its children's time is that of the whole tree. */
function measured(command: readonly string[]): { output: string; cpuMs: number; wallMs: number } {
  const began = performance.now();
  const script = '"$@"; sleep 0.3; times';
  const { stdout } = spawnSync('unshare', ['-Urpf', '--mount-proc', 'sh', '-c', script, 'sh', ...command], {
    cwd: folder,
  });
  const lines = stdout.toString().trim().split('\n');
  const times = [...String(lines.at(-1)).matchAll(/(\d+)m([\d.]+)s/g)].map(
    ([, minutes, rest]) => 60 * Number(minutes) + Number(rest),
  );
  const cpuMs = 1000 * times.reduce((sum, time) => sum + time, 0);
  return { output: lines.slice(0, -2).join('\n'), cpuMs, wallMs: performance.now() - began - 300 };
}

function floorMs(): number {
  requireStrace();
  writeFileSync(`${folder}/starts.sh`, `${program} show\n`.repeat(STARTS));
  const strace = straceCommand({ stops: false, stacks: false, replaceable: false, omits: ['timing'] }, '/dev/null');
  return measured(['taskset', '-c', '0', ...strace, 'sh', 'starts.sh']).cpuMs / STARTS;
}

/** A check that stops at its first state tells what the start costs, which is left out. */
function recoveryOf(build: string, setup: string): { cpuMs: number; perSecond: number } {
  const steps = [1, 2, 3, 4, 5, 6].flatMap((value) => ['--step', `${program} add ${value}`]);
  const flags = ['--faults', 'power,kill', '--promise', 'atomic', '--workers', '1', '--no-out', '--json'];
  const check = (...limit: string[]): ReturnType<typeof measured> & { recoveries: number } => {
    const exec = ['exec', '--setup', setup, ...steps, '--read', `${program} show`, ...flags, ...limit];
    const run = measured([process.execPath, `${build}/dist/cli/main.js`, ...exec]);
    const { verdict, recoveries } = JSON.parse(run.output) as { verdict: string; recoveries: number };
    if (verdict !== 'pass') throw new Error('The ledger should pass.');
    return { ...run, recoveries };
  };
  const [start, whole] = [check('--states', '1'), check('--states', states)];
  const recoveries = whole.recoveries - start.recoveries;
  return {
    cpuMs: (whole.cpuMs - start.cpuMs) / recoveries,
    perSecond: (1000 * recoveries) / (whole.wallMs - start.wallMs),
  };
}

try {
  execFileSync('gcc', ['-O2', fileURLToPath(new URL('native-ledger.c', import.meta.url)), '-o', program]);
  const floor = floorMs();
  console.log(`starting the checker under strace: ${floor.toFixed(2)} ms of CPU. A recovery starts it twice.`);
  for (const [name, setup] of Object.entries(SETUPS)) {
    const [ours, theirs] = builds.map((build) => recoveryOf(build, setup));
    if (!ours) continue;
    const cost = `${ours.cpuMs.toFixed(2)} ms of CPU each, ${(ours.cpuMs / floor).toFixed(1)} times the floor`;
    console.log(`${name}: ${ours.perSecond.toFixed(0)} recoveries a second, ${cost}`);
    if (!theirs) continue;
    const ratios = `${(ours.perSecond / theirs.perSecond).toFixed(1)} times as many, ${(theirs.cpuMs / ours.cpuMs).toFixed(1)} by CPU`;
    console.log(
      `  the other build: ${theirs.perSecond.toFixed(0)} a second, ${theirs.cpuMs.toFixed(2)} ms. Ours: ${ratios}`,
    );
  }
} finally {
  rmSync(folder, { recursive: true });
}
