// npm run build && npx tsx test/sweeps/store-kills.ts [KILLS] [SEED]
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { killRepeatedly } from '../store/kills.ts';

const dir = fs.mkdtempSync(`${tmpdir()}/powercut-kills-`);
const { kills, acknowledged, unacknowledged } = await killRepeatedly(
  `${dir}/store`,
  Number(process.argv[2] ?? 200),
  Number(process.argv[3] ?? 1),
);
console.log(`${kills} kills, ${acknowledged} transactions acknowledged, none lost or doubled.`);
console.log(`${unacknowledged} kills fell between a commit point and its acknowledgement.`);
// A failure leaves the store behind, to be looked at.
fs.rmSync(dir, { recursive: true });
