import { CannotCheck } from '../base/cannot-check.ts';
import { Caveats } from '../base/caveats.ts';
import { bootingWith } from '../faults/machine.ts';
import { DOCUMENTED_PROFILES, PROFILES, REAL_PROFILES, systemOf, type Profile } from '../faults/profiles.ts';
import type { Finding } from '../formats/report.ts';
import type { Executor } from '../histories/execute/executor.ts';
import { RecoveryCache } from '../histories/execute/recovery-cache.ts';
import { scheduleOf, type Failure } from '../histories/execute/verdict.ts';
import type { Budget } from '../histories/search/budget.ts';
import { find } from '../histories/search/find.ts';
import type { Goal } from '../histories/search/search.ts';
import { portableCausesOf } from '../histories/search/signature.ts';
import type { FailingHistory } from '../histories/shrink/shrink.ts';
import { validate } from '../histories/validate/validate.ts';
import { alikeModel } from './experiments/alike.ts';

const STATES_PER_PROFILE = 1000;

export type Marks = Pick<Finding, 'profiles' | 'documentedProfiles' | 'withLargerData'>;

/** Which filesystems can do this, by a short search of the shrunk workload on each. */
export async function profilesReaching(history: FailingHistory, goal: Goal, budget: Budget): Promise<Marks> {
  const withLargerData: string[] = [];
  const marksOf = async (names: readonly (keyof typeof PROFILES)[]): Promise<Finding['profiles']> => {
    const marks: Record<string, boolean | null> = {};
    for (const name of names) {
      const isReached = await reaches(PROFILES[name], history, goal, budget);
      // Small data is no guarantee: the same code would tear there too, once a write spans two pages.
      const ifLarger = isReached === false && (await reachesIfLarger(PROFILES[name], history, goal, budget));
      if (ifLarger) withLargerData.push(name);
      marks[name] = ifLarger === false ? isReached : null;
    }
    return marks;
  };
  const profiles = await marksOf(REAL_PROFILES);
  // A real program would make other calls on another system.
  const { inProcess } = history.executor.harness.machine.traits;
  const documented = inProcess && { documentedProfiles: await marksOf(DOCUMENTED_PROFILES) };
  return { profiles, ...documented, ...(withLargerData.length > 0 && { withLargerData }) };
}

async function reachesIfLarger(
  profile: Profile,
  history: FailingHistory,
  goal: Goal,
  budget: Budget,
): Promise<boolean | null> {
  const guarantees = profile.guarantees.filter((guarantee) => guarantee !== 'whole-pages');
  return guarantees.length < profile.guarantees.length && reaches({ ...profile, guarantees }, history, goal, budget);
}

async function reaches(profile: Profile, history: FailingHistory, goal: Goal, budget: Budget): Promise<boolean | null> {
  const { executor, failure } = history;
  const causes = portableCausesOf(executor.harness, failure);
  const isSame = (other: Failure): boolean => {
    if (other.kind !== failure.kind || !goal.isWanted(other)) return false;
    const others = portableCausesOf(executor.harness, other);
    return causes.length === 0 ? others.length === 0 : others.some((cause) => causes.includes(cause));
  };
  const runsAlike = !systemOf(profile) && !systemOf(executor.model.profile);
  // With nothing lost and no I/O fault, the filesystem plays no part.
  if (executor.model.profile === profile || (runsAlike && causes.length === 0)) return true;
  if (budget.isSpent) return null;
  const onProfile = executor.with({ model: alikeModel(history).with({ profile }), sites: false });
  try {
    const there = runsAlike ? onProfile : await onItsSystem(onProfile);
    const found = await find(there, isSame, STATES_PER_PROFILE, budget);
    if (found.failure) return true;
    if (!found.isComplete) return null;
    // That search had only the faults that struck. The others may have opened the way, so the history itself is tried too.
    const replayed = await there.with({ model: executor.model.with({ profile }) }).failureOf(scheduleOf(failure));
    return replayed !== undefined && isSame(replayed);
  } catch (error) {
    // The subject does not work there at all, as on Windows if it flushes a directory.
    if (error instanceof CannotCheck && !runsAlike) return null;
    throw error;
  }
}

/** On another system the subject may make other calls, so nothing that was learned of it carries over. */
function onItsSystem({ harness, workload, conditions, model }: Executor): Promise<Executor> {
  const machine = bootingWith(harness.machine, { system: systemOf(model.profile), caveats: new Caveats() });
  const cache = new RecoveryCache();
  return validate({ ...harness, machine, cache }, workload, { ...conditions, cache });
}
