// Every row of the native cases and the native gallery, with the default budget.
// Run: npm run build && npx tsx test/sweeps/native.ts [NAME...]
import { rmSync } from 'node:fs';
import { checkRow, KNOWN, stageKnown, type Row } from '../native/known.ts';

const folder = stageKnown();
try {
  for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(KNOWN)) {
    const file = `${folder}/${name}.mjs`;
    for (const row of (await import(file)).expected as Row[]) {
      const began = performance.now();
      const { report, kinds, isExpected } = await checkRow(file, row);
      const seconds = ((performance.now() - began) / 1000).toFixed(1);
      const extent = `${report.exhaustive ? 'all ' : ''}${report.states} states, ${report.recoveries} recoveries`;
      console.log(
        `${isExpected ? 'ok' : 'WRONG'} ${name} ${JSON.stringify(row)}: [${kinds.join()}] ${extent}, ${seconds} s`,
      );
      if (!isExpected) process.exitCode = 1;
    }
  }
} finally {
  rmSync(folder, { recursive: true });
}
