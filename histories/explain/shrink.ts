import { CannotCheck } from '../../base/cannot-check.ts';
import { withOnly } from '../input/workload.ts';
import { checkModel } from '../run/check-model.ts';
import { wholeHistory } from '../run/history.ts';
import { CHOICE_LISTS, PlanChooser, type BootPlan, type Plan } from '../run/plan.ts';
import { crashesUpTo, faultsOf, planOf, type Failure } from '../run/stage.ts';
import { trialOf, withSettings, type Trial } from '../run/trial.ts';
import { find, isPast, type Deadline } from '../search/find.ts';
import { isSubset } from '../search/suspects.ts';
import { cluesOf, isNeeded } from './clues.ts';
import { showsSymptom } from './symptoms.ts';

/** A failure, and the workload that it belongs to. */
export interface Case {
  readonly trial: Trial;
  readonly failure: Failure;
}

/** When a smaller workload shifts the calls, a search this long looks for the failure again. */
const STATES_TO_SEARCH_AGAIN = 200;
const MOST_OPERATIONS_TO_SEARCH_AGAIN = 12;

export async function runPlan(trial: Trial, plan: Plan): Promise<Failure | undefined> {
  const { verdict } = await wholeHistory(trial, new PlanChooser(plan));
  return typeof verdict === 'string' ? undefined : verdict;
}

/** The trial with only the fault classes, and as many crashes, as a failure needed. */
export function narrowed({ trial, failure }: Case): Trial {
  const used = faultsOf(failure.crash, failure.within);
  const faults = trial.settings.faults.filter(({ fault }) => used.includes(fault));
  const boots = crashesUpTo(failure.crash).length + (failure.within ? 1 : 0);
  return withSettings(trial, { faults, depth: Math.min(boots, trial.settings.depth) });
}

/** Takes away operations, crashes, the I/O fault and lost effects, until no single one can go. */
export async function shrink(start: Case, deadline: Deadline): Promise<Case> {
  const clues = cluesOf(start.trial, start.failure);
  const { symptom } = start.trial.settings;
  const isSame = (trial: Trial, failure: Failure): boolean =>
    failure.kind === start.failure.kind &&
    isSubset(cluesOf(trial, failure).filter(isNeeded), clues) &&
    showsSymptom(failure, symptom);

  let best = start;
  const attempt = async (trial: Trial, run: () => Promise<Failure | undefined>): Promise<boolean> => {
    if (isPast(deadline)) return false;
    try {
      const failure = await run();
      if (!failure || !isSame(trial, failure) || !isSmaller({ trial, failure }, best)) return false;
      best = { trial, failure };
      return true;
    } catch (error) {
      // A workload that lacks an operation may be one that the subject rightly refuses.
      if (error instanceof CannotCheck) return false;
      throw error;
    }
  };
  const searchAgain = async (trial: Trial, depth: number): Promise<Failure | undefined> => {
    if (trial.workload.ids.length > MOST_OPERATIONS_TO_SEARCH_AGAIN) return undefined;
    const narrow = withSettings(narrowed({ trial, failure: best.failure }), { depth });
    const { failure } = await find(narrow, (it) => isSame(trial, it), STATES_TO_SEARCH_AGAIN, deadline);
    return failure;
  };
  const dropOperations = async (): Promise<boolean> => {
    let shrank = false;
    for (
      let size = Math.ceil(best.trial.workload.ids.length / 2);
      size >= 1;
      size = size === 1 ? 0 : Math.ceil(size / 2)
    ) {
      for (let end = best.trial.workload.ids.length; end > 0 && !isPast(deadline); end -= size) {
        const { lab, workload, settings } = best.trial;
        const fewer = withOnly(workload, workload.ids.toSpliced(Math.max(0, end - size), Math.min(size, end)));
        const trial = { ...best.trial, ...trialOf(lab, fewer, settings), memo: best.trial.memo };
        const found = await attempt(trial, async () => {
          await checkModel(trial);
          const failure = await runPlan(trial, planOf(best.failure));
          if (size > 1 || (failure && isSame(trial, failure))) return failure;
          return searchAgain(trial, narrowed(best).settings.depth);
        });
        shrank ||= found;
      }
    }
    return shrank;
  };
  const simplifyPlan = async (): Promise<boolean> => {
    const mayKill = best.trial.settings.faults.some(({ fault }) => fault === 'kill');
    for (const plan of simplerPlans(planOf(best.failure), mayKill)) {
      if (await attempt(best.trial, () => runPlan(best.trial, plan))) return true;
      if (isPast(deadline)) return false;
    }
    const { depth } = narrowed(best).settings;
    return depth > 1 && attempt(best.trial, () => searchAgain(best.trial, depth - 1));
  };

  do while (await simplifyPlan());
  while (await dropOperations());
  return best;
}

function isSmaller(a: Case, b: Case): boolean {
  const [sizeA, sizeB] = [sizeOf(a), sizeOf(b)];
  const place = sizeA.findIndex((size, at) => size !== sizeB[at]);
  return place >= 0 && sizeA[place]! < sizeB[place]!;
}

function sizeOf({ trial, failure }: Case): number[] {
  const plan = planOf(failure);
  const count = (test: (boot: BootPlan) => unknown): number => plan.filter(test).length;
  const departures = plan.flatMap((boot) => CHOICE_LISTS.flatMap((list) => boot[list] ?? [])).filter(Boolean);
  const crashes = count(({ ending }) => ending && ending.crash !== 'none');
  return [
    trial.workload.ids.length,
    crashes + count(({ fault }) => fault) + (failure.within ? 0.5 : 0),
    departures.length,
    count(({ ending }) => ending?.crash === 'power'),
    count(({ fault }) => fault?.written) + count(({ fault }) => fault?.lasts && fault.lasts !== 'call'),
  ];
}

function* simplerPlans(plan: Plan, mayKill: boolean): Generator<Plan> {
  for (const [place, boot] of plan.entries()) {
    const changed = (changes: BootPlan): Plan => plan.with(place, { ...boot, ...changes });
    const { ending, fault } = boot;
    if (ending && plan.length > 2) yield withoutCrash(plan, place);
    if (fault) yield changed({ fault: undefined });
    if (fault?.written) yield changed({ fault: { ...fault, written: undefined } });
    if (fault?.lasts && fault.lasts !== 'call') yield changed({ fault: { ...fault, lasts: 'call' }, space: undefined });
    if (ending?.continues && place === plan.length - 2) yield changed({ ending: { ...ending, continues: false } });
    if (ending && fault && !ending.continues) yield changed({ ending: { ...ending, crash: 'none' } });
    if (ending?.crash === 'power' && mayKill) yield changed({ ending: { ...ending, crash: 'kill' } });
    for (const list of CHOICE_LISTS) yield* milderChoices(boot[list] ?? [], (choices) => changed({ [list]: choices }));
  }
}

/** The boot runs on, and ends as the next one did. Or, if it was the last to crash, the history stops before it. */
function withoutCrash(plan: Plan, place: number): Plan {
  const [boot, next] = [plan[place]!, plan[place + 1]!];
  if (next.ending)
    return plan.toSpliced(place, 2, { ...next, survivors: boot.survivors, fault: boot.fault ?? next.fault });
  const earlier = plan[place - 1]!;
  return [
    ...plan.slice(0, place - 1),
    { ...earlier, ending: { ...earlier.ending!, continues: false } },
    { survivors: boot.survivors },
  ];
}

/** Large stretches first. A choice that is no longer asked shifts the later ones, so it may also be left out. */
function* milderChoices(choices: readonly number[], toPlan: (choices: number[]) => Plan): Generator<Plan> {
  for (let size = choices.length; size >= 1; size = size === 1 ? 0 : Math.ceil(size / 2)) {
    for (let start = 0; start < choices.length; start += size) {
      if (!choices.slice(start, start + size).some(Boolean)) continue;
      yield toPlan([...choices].fill(0, start, start + size));
      if (size === 1 && start + 1 < choices.length) yield toPlan(choices.toSpliced(start, 2, 0));
    }
  }
}
