// Holds the search of several processes against brute force, on many random programs. Argument: how many seeds.
import { holdAgainstEnumerator, holdAgainstEveryMove, withPrograms } from '../processes/reduced-equals-brute-force.ts';

const seeds = Number(process.argv[2] ?? 100);
const SHAPES = [
  { processes: 2, programs: 2, calls: 5 },
  { processes: 2, programs: 3, calls: 3 },
  { processes: 3, programs: 3, calls: 3 },
];
const FAULTS = [[], ['kill'], ['power'], ['eio'], ['enospc']] as const;

await withPrograms(async (harness) => {
  const total = { disks: 0, reduced: 0, unreduced: 0, wrong: 0 };
  for (let seed = 1; seed <= seeds; seed++) {
    total.disks += await holdAgainstEnumerator(harness, seed, SHAPES[seed % SHAPES.length]);
    const shape = { processes: 2, programs: 2, calls: seed % FAULTS.length === 0 ? 3 : 2 };
    const counts = await holdAgainstEveryMove(harness, seed, shape, [...FAULTS[seed % FAULTS.length]]);
    console.log(`seed ${seed}: ${JSON.stringify(counts)}`);
    for (const key of ['reduced', 'unreduced', 'wrong'] as const) total[key] += counts[key];
  }
  console.log(`${seeds} seeds agree: ${JSON.stringify(total)}`);
});
