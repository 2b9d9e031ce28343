// Every way to spin, stopped again and again. Run it after a build, on each version of Node: tsx test/sweeps/spins.ts [ROUNDS]
import { strict as assert } from 'node:assert';
import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';

const MAIN = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));
const WAYS =
  'loop polling stubborn afterAwait microtasks ticks ticksAndMicrotasks inTimer leftBehind regex followUp'.split(' ');

function check(name: string, flags: string[]) {
  const { href } = new URL(`../scale/fixtures/spinners.mjs#${name}`, import.meta.url);
  const args = [MAIN, 'check', href, '--json', '--no-out', ...flags];
  const { status, signal, stdout, stderr } = spawnSync(process.execPath, args, {
    encoding: 'utf8',
    timeout: 120_000,
    killSignal: 'SIGKILL',
  });
  assert.ok(status === 0 || status === 1, `${name} ended with ${status ?? signal}: ${stderr}`);
  return (JSON.parse(stdout).findings as { kind: string }[]).map(({ kind }) => kind).sort();
}

for (let round = 0; round < Number(process.argv[2] ?? 1); round++) {
  for (const way of WAYS) assert.deepEqual(check(way, ['--timeout', '0.2']), ['unrecoverable'], way);
}
assert.deepEqual(check('slowSetup', []), []);
assert.deepEqual(new Set(check('alsoLoses', [])), new Set(['lost', 'partial', 'unrecoverable']));
console.log(`Node ${process.version}: every spin was stopped.`);
