// Every small native program with a known verdict. Needs gcc, and gcc-multilib for the one of 32 bits.
// Run: npm run build && npx tsx test/sweeps/native-slips.ts [PATTERN]
import { execFileSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { hold, SLIPS, stageSlips } from '../native/slips.ts';

const folder = stageSlips();
const source = fileURLToPath(new URL('../native/fixtures/slips.c', import.meta.url));
const wanted = new RegExp(process.argv[2] ?? '');
try {
  for (const [name, slip] of Object.entries(SLIPS)) {
    const is32Bit = name.includes('32-bit');
    if (!wanted.test(name) || (is32Bit && process.arch !== 'x64')) continue;
    const began = performance.now();
    try {
      if (is32Bit) execFileSync('gcc', ['-m32', '-w', '-pthread', source, '-o', `${folder}/slips-32`]);
      hold(folder, slip);
      console.log(`ok ${name}, ${((performance.now() - began) / 1000).toFixed(1)} s`);
    } catch (error) {
      console.log(`WRONG ${name}: ${(error as Error).message}`);
      process.exitCode = 1;
    }
  }
} finally {
  rmSync(folder, { recursive: true });
}
