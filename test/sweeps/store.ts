// npx tsx test/sweeps/store.ts [classes | histories] [COUNT] [SEED]
//   classes     the store, its folding and its backup under each fault class on each profile at depth 2,
//               for at least COUNT recoveries (1,000), or a tenth for the last two
//   histories   COUNT generated histories (10,000) of 50 operations and 5 crashes, shared among the profiles;
//               one batch in four has a large base, and so folds its runs
import { assert } from '../../index.ts';
import type { Options, Scenario } from '../../index.ts';
import backup from '../../scenarios/store/backup.ts';
import folding from '../../scenarios/store/folding.ts';
import { foldingWithOperations, storeWithOperations } from '../../scenarios/store/generated.ts';
import store from '../../scenarios/store/scenario.ts';

const PROFILES = ['posix', 'ext4', 'ext4-writeback', 'xfs', 'btrfs'] as const;
const CLASSES = ['power', 'kill', 'enospc', 'eio', 'lost-flush', 'corrupt'] as const;
const [part, count, firstSeed = '1'] = process.argv.slice(2);
let seed = Number(firstSeed);

/** Random histories, since a systematic search of this size would stay within the first operations. */
async function sweepClasses(scenario: Scenario, least: number): Promise<void> {
  for (const fs of PROFILES) {
    for (const fault of CLASSES) {
      // Only a crash makes a second boot, so each other class comes with both kinds.
      const faults: Options['faults'] = fault === 'power' || fault === 'kill' ? [fault] : [fault, 'power', 'kill'];
      let [recoveries, injected] = [0, 0];
      // A small batch may by chance draw no history with the class.
      while (recoveries < least || (injected === 0 && recoveries < 1000)) {
        const report = await assert(scenario, {
          faults,
          fs,
          depth: 2,
          search: 'random',
          states: Math.ceil(least / 3),
          seed: seed++,
        });
        recoveries += report.recoveries;
        injected += report.injected[fault] ?? 0;
      }
      if (injected === 0) throw new Error(`${fault} never applied on ${fs}`);
      console.log(
        `${scenario.name} ${fs} ${fault}: ${recoveries} recoveries pass; the class played a part in ${injected} histories`,
      );
    }
  }
}

async function sweepHistories(total: number): Promise<void> {
  let [histories, recoveries] = [0, 0];
  for (let batch = 0; histories < total; batch++) {
    const runs = Math.min(250, total - histories);
    const fs = PROFILES[batch % PROFILES.length];
    const report = await assert((batch % 4 === 3 ? foldingWithOperations : storeWithOperations)(50), {
      fs,
      depth: 5,
      search: 'random',
      runs,
      states: runs,
      seed: seed++,
    });
    histories += report.states;
    recoveries += report.recoveries;
    console.log(
      `${histories} histories and ${recoveries} recoveries pass; the last ${runs} on ${fs} had`,
      report.injected,
    );
  }
}

if (part !== 'histories') {
  const least = Number(count ?? 1000);
  await sweepClasses(store, least);
  // These are much shorter.
  for (const scenario of [folding, backup]) await sweepClasses(scenario, least / 10);
}
if (part !== 'classes') await sweepHistories(Number(count ?? 10_000));
