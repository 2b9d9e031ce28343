import { PROFILES, REAL_PROFILES } from '../faults/profiles.ts';
import type { Finding } from '../formats/report.ts';
import type { Failure } from '../histories/execute/verdict.ts';
import type { Budget } from '../histories/search/budget.ts';
import { find } from '../histories/search/find.ts';
import type { Goal } from '../histories/search/search.ts';
import { portableCausesOf } from '../histories/search/signature.ts';
import { neededModel, type FailingHistory } from '../histories/shrink/shrink.ts';

const STATES_PER_PROFILE = 1000;

/** Which real filesystems can do this, by a short search of the shrunk workload on each. */
export async function profilesReaching(
  history: FailingHistory,
  goal: Goal,
  budget: Budget,
): Promise<Finding['profiles']> {
  const { executor, failure } = history;
  const causes = portableCausesOf(executor.harness, failure);
  const isSame = (other: Failure): boolean =>
    other.kind === failure.kind &&
    portableCausesOf(executor.harness, other).some((cause) => causes.includes(cause)) &&
    goal.isWanted(other);

  const reaches = async (name: (typeof REAL_PROFILES)[number]): Promise<boolean | null> => {
    const profile = PROFILES[name];
    // With nothing lost and no I/O fault, the filesystem plays no part.
    if (causes.length === 0 || executor.model.profile === profile) return true;
    if (budget.isSpent) return null;
    const onProfile = executor.with({ model: neededModel(history).with({ profile }), sites: false });
    const found = await find(onProfile, isSame, STATES_PER_PROFILE, budget);
    if (found.failure) return true;
    return found.isComplete ? false : null;
  };
  const profiles: Record<string, boolean | null> = {};
  for (const name of REAL_PROFILES) profiles[name] = await reaches(name);
  return profiles;
}
