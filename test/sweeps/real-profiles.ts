// As root: npx tsx test/sweeps/real-profiles.ts [PROGRAMS] [SEED] [FILESYSTEM]
// Prints each tree that its profile does not admit as a line of JSON, and fails if one is no known exception.
import { REAL_PROFILES } from '../../faults/profiles.ts';
import { knownException } from '../real/exceptions.ts';
import { recordPrograms, unadmitted } from '../real/programs.ts';

const [programs = '400', seed = '1', only] = process.argv.slice(2);
const ids = Array.from({ length: Number(programs) }, (_, number) => `${seed}/${number}`);
const filesystems = REAL_PROFILES.filter((name) => !only || name === only);
if (filesystems.length === 0) throw new Error(`The filesystem is one of ${REAL_PROFILES.join(', ')}.`);

for (const filesystem of filesystems) {
  const recordings = await recordPrograms(filesystem, ids);
  const found = await unadmitted(recordings);
  for (const recording of found) {
    const exception = await knownException(recording);
    console.log(JSON.stringify({ exception, ...recording }));
    if (!exception) process.exitCode = 1;
  }
  console.error(`${filesystem}: ${recordings.flatMap(({ seen }) => seen).length} trees, ${found.length} not admitted.`);
}
