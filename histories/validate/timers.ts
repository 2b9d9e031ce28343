/** What a subject's timers do when it is left alone. No verdict rests on these boots, so they may fail. */
import { Caveats } from '../../base/caveats.ts';
import type { LateAct } from '../../faults/machine.ts';
import type { Executor } from '../execute/executor.ts';
import { Learner } from '../execute/learn.ts';
import { diskAfter, withBoot } from '../execute/running-boot.ts';
import { placesOf } from '../execute/workload.ts';

/** After how many of a workload's operations the timers are watched. A timer often acts only on unsaved changes. */
const MOST_PAUSES = 4;
const OPERATIONS_TO_SEE_EXPIRE = 32;

export async function lateActsOf({ harness: { machine, prepared }, workload }: Executor): Promise<LateAct[]> {
  const places = placesOf(workload);
  const step = (places.length - 1) / (MOST_PAUSES - 1);
  const lengths = new Set(Array.from({ length: MOST_PAUSES }, (_, at) => Math.round(places.length - at * step)));
  const acts = new Map<string, LateAct>();
  for (const length of lengths) {
    const settings = { disk: diskAfter(prepared, 1), number: 1, caveats: new Caveats() };
    const found = await withBoot(machine, settings, async (boot) => {
      const failure = (await boot.open()) ?? (await boot.apply(workload, places.slice(0, length)));
      return failure ? [] : boot.findLateActs();
    });
    for (const act of found) acts.set(`${act.series} ${act.firing}`, act);
  }
  return [...acts.values()].sort((a, b) => a.firing - b.firing);
}

/** Whether some operation shows at once, and is gone by the time that background work has had its run. */
export async function expiresAtRest({ harness, workload, expectations }: Executor): Promise<boolean> {
  const first = expectations.straight(Math.min(workload.ids.length, OPERATIONS_TO_SEE_EXPIRE));
  const atOnce = await new Learner(harness, workload).keysAlong(first);
  const atRest: string[] = [];
  for (const step of [expectations.empty, ...first.steps()]) atRest.push((await expectations.afterStraight(step)).key);
  // A state that only lags behind is one that was at rest before.
  return atOnce.some(
    (key, at) => at > 0 && atRest[at] === atRest[at - 1] && key !== atOnce[at - 1] && !atRest.includes(key),
  );
}
