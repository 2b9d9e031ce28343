// Every row of the native cases and the native gallery. As root, each finding is then tried on real filesystems.
// Run: npm run build && npx tsx test/sweeps/native.ts [NAME...]
import { spawnSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { checkRow, KNOWN, stageKnown, type Row } from '../native/known.ts';

const MAIN = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));
const ANSWERS = ['not seen', 'confirmed', 'could not be tried'];
/** Its background thread writes while the reply is on its way, which a tracer must not hold up. */
const LEVELDB_RUNS = 20;

/** Not to see a finding is weak evidence, so only a try that could not be made is wrong. */
function confirm(replay: string, kind: string) {
  const answers = ['ext4', 'xfs', 'btrfs'].map((fs) => {
    const { status, stderr } = spawnSync(process.execPath, [MAIN, 'confirm', replay, '--fs', fs, '--tries', '10']);
    if (status !== 0 && status !== 1) process.exitCode = 1;
    return `${fs} ${ANSWERS[status ?? 2]}${status === 2 ? ` (${stderr.toString().trim()})` : ''}`;
  });
  console.log(`   ${kind}: ${answers.join(', ')}`);
}

async function run(name: string, row: Row) {
  const began = performance.now();
  const { report, kinds, isExpected } = await checkRow(`${folder}/${name}.mjs`, { ...row, out: `${folder}/out` });
  const seconds = ((performance.now() - began) / 1000).toFixed(1);
  const extent = `${report.exhaustive ? 'all ' : ''}${report.states} states, ${report.recoveries} recoveries`;
  console.log(
    `${isExpected ? 'ok' : 'WRONG'} ${name} ${JSON.stringify(row)}: [${kinds.join()}] ${extent}, ${seconds} s`,
  );
  if (!isExpected) process.exitCode = 1;
  for (const { replay, kind, faults } of process.getuid?.() === 0 ? report.findings : []) {
    if (faults.every((fault) => fault === 'power' || fault === 'kill')) confirm(replay!, kind);
  }
}

const folder = stageKnown();
try {
  for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(KNOWN)) {
    for (const row of (await import(`${folder}/${name}.mjs`)).expected as Row[]) await run(name, row);
    for (let time = 0; name === 'leveldb' && time < LEVELDB_RUNS; time++) {
      await run(name, { faults: ['kill'], states: 5, verdict: 'pass' });
    }
  }
} finally {
  rmSync(folder, { recursive: true });
}
