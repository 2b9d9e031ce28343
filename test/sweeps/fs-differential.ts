// Compares the simulated disk with the real one on the written cases and many generated programs.
// Usage: tsx test/sweeps/fs-differential.ts [first seed] [seeds] [programs for each seed]
import { differential } from '../fs/differential/differential.ts';
import { printOutcome } from '../fs/differential/gate.ts';

const [first = 1, seeds = 20, programs = 500] = process.argv.slice(2).map(Number);

printOutcome(await differential({}));
for (let seed = first; seed < first + seeds; seed++)
  printOutcome(await differential({ matching: '^$', seed, programs }));
