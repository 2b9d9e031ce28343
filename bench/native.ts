// Crash states a second on a small C program with a C checker, against the rate of merely spawning that checker.
// Run: npm run build && npx tsx bench/native.ts [SECONDS]
import { execFile, execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { writeExecScenario } from '../cli/exec-scenario.ts';

const seconds = Number(process.argv[2] ?? 10);
const folder = mkdtempSync(`${tmpdir()}/bench-native-`);
const program = `${folder}/ledger`;

/** Runs a module in a new process, where neither this one's size nor its loader slows spawning down. */
async function inNode(code: string): Promise<Record<string, number>> {
  const { stdout } = await promisify(execFile)(process.execPath, ['--input-type=module', '-e', code], { cwd: folder });
  return JSON.parse(stdout) as Record<string, number>;
}

const SPAWNING = `
  import { execFileSync } from 'node:child_process';
  let runs = 0;
  for (const end = Date.now() + 3000; Date.now() < end; runs++) execFileSync(${JSON.stringify(program)}, ['show']);
  console.log(JSON.stringify({ rate: runs / 3 }));`;

function checking(scenario: string, options: object): string {
  return `
    import { check } from ${JSON.stringify(new URL('../dist/index.js', import.meta.url))};
    const began = performance.now();
    const { states, recoveries, verdict } = await check(${JSON.stringify(scenario)}, ${JSON.stringify(options)});
    if (verdict !== 'pass') throw new Error('The ledger should pass.');
    const seconds = (performance.now() - began) / 1000;
    console.log(JSON.stringify({ states: states / seconds, recoveries: recoveries / seconds }));`;
}

try {
  execFileSync('gcc', ['-O2', fileURLToPath(new URL('native-ledger.c', import.meta.url)), '-o', program]);
  const steps = [1, 2, 3, 4, 5, 6].map((value) => `${program} add ${value}`);
  const scenario = writeExecScenario({ setup: ': > ledger', steps, read: `${program} show` }, folder);
  const { rate } = await inNode(SPAWNING);
  const options = { faults: ['power', 'kill'], promise: 'atomic', budget: seconds, out: false };
  const shards = await Promise.all(['1/2', '2/2'].map((shard) => inNode(checking(scenario, { ...options, shard }))));
  const total = (key: string): number => shards.reduce((sum, shard) => sum + shard[key]!, 0);
  const target = Math.min(250, rate! / 2);
  console.log(`spawning the checker: ${rate!.toFixed(0)} a second, so the target is ${target.toFixed(0)} states`);
  console.log(
    `two shards: ${total('states').toFixed(0)} states and ${total('recoveries').toFixed(0)} recoveries a second`,
  );
  if (total('states') < target) process.exitCode = 1;
} finally {
  rmSync(folder, { recursive: true });
}
