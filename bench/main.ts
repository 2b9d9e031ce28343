// npm run bench [-- NAME...]. Each benchmark gets a process of its own.
import { spawnSync } from 'node:child_process';
import { cpus } from 'node:os';
import { fileURLToPath } from 'node:url';

const CHECKER = ['design', 'states', 'own-share', 'start', 'scaling', 'memory', 'workers', 'interleavings'];
const names = process.argv.length > 2 ? process.argv.slice(2) : CHECKER;

console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0]?.model}`);
for (const name of names) {
  console.log(`\n${name}`);
  const script = fileURLToPath(new URL(`${CHECKER.includes(name) ? 'checker/' : ''}${name}.ts`, import.meta.url));
  if (spawnSync(process.execPath, ['--import', 'tsx', script], { stdio: 'inherit' }).status !== 0) process.exitCode = 1;
}
