import { CannotCheck } from '../../base/cannot-check.ts';
import { mildest } from '../../faults/choose.ts';
import type { View } from '../../faults/disk/view.ts';
import type { Profile } from '../../faults/profiles.ts';
import { writebackFor, NO_WRITEBACK, type ForcedWriteback } from '../../native/loopback/forced-writeback.ts';
import { causesOf, powerViewsOf } from '../explain/clues.ts';
import type { Replay } from '../replay-file.ts';
import { wroteNothing } from '../run/baseline.ts';
import { wholeHistory } from '../run/history.ts';
import { isTrouble, type Observation } from '../run/observation.ts';
import { PlanChooser, type Plan } from '../run/plan.ts';
import { crashesUpTo, planOf, type Crash, type Failure } from '../run/stage.ts';
import { withSettings, type Trial } from '../run/trial.ts';
import { find } from '../search/find.ts';
import { Pace } from '../search/pace.ts';

const MOST_AIMS = 8;
const MOST_CANDIDATES = 200;
const MOST_STATES = 2000;
const MOST_SECONDS = 5;

/** A simulated history to bring about for real. */
export interface Aim {
  readonly plan: Plan;
  /** The first boot. Later ones depend on what the real disk holds. */
  readonly first: Crash;
  /** For each boot, and each of its effects. */
  readonly provocations: readonly (readonly ForcedWriteback[])[];
}

export interface Aims {
  readonly aims: readonly Aim[];
  /** Whether the profile reaches the finding; null where a short search could not tell. */
  readonly isPredicted: boolean | null;
  /** Whether a real failure is the finding's, and not another bug's. */
  readonly isSought: (failure: Failure) => boolean;
}

/** Histories in which the filesystem's profile shows the finding's cause, and then the recorded one. */
export async function aimsAt(trial: Trial, recorded: Replay, profile: Profile, signal?: AbortSignal): Promise<Aims> {
  const { verdict, crash } = await wholeHistory(trial, new PlanChooser(recorded.boots));
  const failure = typeof verdict === 'string' ? undefined : verdict;
  const { kind } = recorded.finding;
  const clues = failure?.kind === kind ? causesOf(trial, failure) : [];

  const candidates: Failure[] = [];
  let hasRival = false;
  const collect = (other: Failure): boolean => {
    const hasCause = clues.length === 0 || causesOf(trial, other).some((clue) => clues.includes(clue));
    if (other.kind === kind && hasCause) candidates.push(other);
    else hasRival ||= other.kind === kind;
    return candidates.length === MOST_CANDIDATES;
  };
  const deadline = { pace: new Pace(), seconds: MOST_SECONDS, signal };
  const { isComplete } = await find(withSettings(trial, { profile }), collect, MOST_STATES, deadline);

  const stride = Math.ceil(candidates.length / MOST_AIMS);
  const aims = candidates.filter((_, at) => at % stride === 0).map((it) => aimOf(planOf(it), it.crash, it.view));
  if (crash) aims.push(aimOf(recorded.boots, crash, failure?.view));
  if (aims.length === 0) {
    throw new CannotCheck('The recorded history no longer fits the code.', 'Run the check again to get a new one.');
  }
  if (aims[0]!.first.stage.disk.log.effects.length === 0) throw wroteNothing();
  // Where the profile fails in this kind only for other causes, the kind alone proves nothing.
  const symptom = hasRival && candidates.length === 0 && failure ? symptomOf(failure.observation) : undefined;
  const isSought = (seen: Failure): boolean =>
    seen.kind === kind && (symptom === undefined || symptomOf(seen.observation) === symptom);
  return { aims, isPredicted: candidates.length > 0 || (isComplete ? false : null), isSought };
}

function symptomOf(observation: Observation): string {
  return isTrouble(observation) ? observation.text : observation.key;
}

function aimOf(plan: Plan, last: Crash, view: View | undefined): Aim {
  const powerViews = view ? powerViewsOf(view) : [];
  const wanted = new Map(powerViews.flatMap((power) => [...writebackFor(power.fork(mildest))]));
  const crashes = crashesUpTo(last);
  const provocations = crashes.map(({ stage, cut }) =>
    stage.disk.log.effects.slice(stage.start, cut.effects).map((effect) => wanted.get(effect) ?? NO_WRITEBACK),
  );
  return { plan, first: crashes[0]!, provocations };
}
