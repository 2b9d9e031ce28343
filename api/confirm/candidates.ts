import { CannotCheck } from '../../base/cannot-check.ts';
import { mildest } from '../../faults/choose.ts';
import type { View } from '../../faults/disk/view.ts';
import type { Profile } from '../../faults/profiles.ts';
import type { Schedule } from '../../faults/schedule.ts';
import type { Replay } from '../../formats/replay.ts';
import { ScheduleChooser } from '../../histories/execute/chooser.ts';
import type { Executor } from '../../histories/execute/executor.ts';
import { powerViewsOf } from '../../histories/execute/losses.ts';
import { wroteNothing } from '../../histories/execute/refusals.ts';
import { crashesUpTo, type Crash } from '../../histories/execute/trace.ts';
import { scheduleOf, type Failure } from '../../histories/execute/verdict.ts';
import { Budget } from '../../histories/search/budget.ts';
import { find } from '../../histories/search/find.ts';
import { portableCausesOf } from '../../histories/search/signature.ts';
import { Stopwatch } from '../../histories/search/stopwatch.ts';
import { isStepFailure, type Observation } from '../../model/observation.ts';
import { NO_WRITEBACK, writebackFor, type ForcedWriteback } from '../../native/loopback/forced-writeback.ts';

const MOST_CANDIDATES = 8;
const MOST_FAILURES = 200;
const MOST_STATES = 2000;
const MOST_SECONDS = 5;

/** A simulated history to bring about for real. */
export interface CandidateHistory {
  readonly schedule: Schedule;
  /** The first boot. Later ones depend on what the real disk holds. */
  readonly first: Crash;
  /** For each boot, and each of its effects. */
  readonly writeback: readonly (readonly ForcedWriteback[])[];
}

export interface Candidates {
  readonly candidates: readonly CandidateHistory[];
  /** Whether the profile reaches the finding; null where a short search could not tell. */
  readonly predicted: boolean | null;
  /** Whether a real failure is the finding's, and not another bug's. */
  readonly isSought: (failure: Failure) => boolean;
}

/** Histories in which the filesystem's profile shows the finding's cause, and then the recorded one. */
export async function candidatesFor(
  executor: Executor,
  recorded: Replay,
  profile: Profile,
  signal?: AbortSignal,
): Promise<Candidates> {
  const { harness, model } = executor;
  const verdict = await executor.run(new ScheduleChooser(recorded.boots));
  const failure = verdict.type === 'failed' ? verdict : undefined;
  const { kind } = recorded.finding;
  const causes = failure?.kind === kind ? portableCausesOf(harness, failure) : [];

  const alike: Failure[] = [];
  let hasRival = false;
  const collect = (other: Failure): boolean => {
    const hasCause = causes.length === 0 || portableCausesOf(harness, other).some((cause) => causes.includes(cause));
    if (other.kind === kind && hasCause) alike.push(other);
    else hasRival ||= other.kind === kind;
    return alike.length === MOST_FAILURES;
  };
  const budget = new Budget({ seconds: MOST_SECONDS, signal }, new Stopwatch());
  const { isComplete } = await find(executor.with({ model: model.with({ profile }) }), collect, MOST_STATES, budget);

  const stride = Math.ceil(alike.length / MOST_CANDIDATES);
  const candidates = alike
    .filter((_, at) => at % stride === 0)
    .map((it) => candidateOf(scheduleOf(it), it.crash, it.view));
  if (verdict.type !== 'void') candidates.push(candidateOf(recorded.boots, verdict.crash, failure?.view));
  if (!candidates[0])
    throw new CannotCheck('The recorded history no longer fits the code.', 'Run the check again to get a new one.');
  if (candidates[0].first.trace.disk.log.effects.length === 0) throw wroteNothing(harness.machine.traits);
  // Where the profile fails in this kind only for other causes, the kind alone proves nothing.
  const sight = hasRival && alike.length === 0 && failure ? keyOf(failure.observation) : undefined;
  const isSought = (seen: Failure): boolean =>
    seen.kind === kind && (sight === undefined || keyOf(seen.observation) === sight);
  return { candidates, predicted: alike.length > 0 || (isComplete ? false : null), isSought };
}

function keyOf(observation: Observation): string {
  return isStepFailure(observation) ? observation.text : observation.key;
}

function candidateOf(schedule: Schedule, last: Crash, view: View | undefined): CandidateHistory {
  const powerViews = view ? powerViewsOf(view) : [];
  const wanted = new Map(powerViews.flatMap((power) => [...writebackFor(power.fork(mildest))]));
  const crashes = crashesUpTo(last);
  const writeback = crashes.map(({ trace, cut }) =>
    trace.disk.log.effects.slice(trace.start, cut.effects).map((effect) => wanted.get(effect) ?? NO_WRITEBACK),
  );
  return { schedule, first: crashes[0], writeback };
}
