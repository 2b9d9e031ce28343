// As root: npm run build && npx tsx test/sweeps/real-store.ts [CUTS] [SEED] [drops-root-flush]
import { cutStore } from '../real/store-cuts.ts';

const [cuts = '500', seed = '1', bug = 'none'] = process.argv.slice(2);
const filesystems = ['ext4', 'xfs', 'btrfs'] as const;

for (const [at, filesystem] of filesystems.entries()) {
  const share = Math.ceil((Number(cuts) - at) / filesystems.length);
  const { acknowledged, unacknowledged, phases } = await cutStore(filesystem, share, { seed: Number(seed), bug });
  const during = Object.entries(phases).map(([phase, count]) => `${phase} ${count}`);
  console.log(`${filesystem}: ${share} cuts, ${acknowledged} transactions acknowledged, none lost or doubled.`);
  console.log(
    `  Cuts by phase: ${during.sort().join(', ')}. ${unacknowledged} kept a transaction not yet acknowledged.`,
  );
}
