/**
 * Makes a failing history as short as it can be, by delta debugging. It takes away operations, crashes, the I/O fault and
 * lost effects, one at a time, and keeps each change with which the history still fails for the same causes.
 */
import { CannotCheck } from '../../base/cannot-check.ts';
import { compareLists, isSubset } from '../../base/lists.ts';
import { CHOICE_LISTS, isExit, type BootSchedule } from '../../faults/schedule.ts';
import type { Executor } from '../execute/executor.ts';
import type { FaultModel } from '../execute/fault-model.ts';
import { crashesUpTo, faultsOf, killsBefore } from '../execute/trace.ts';
import { scheduleOf, type Failure } from '../execute/verdict.ts';
import { withOnly } from '../execute/workload.ts';
import type { Budget } from '../search/budget.ts';
import { find } from '../search/find.ts';
import type { Goal } from '../search/search.ts';
import { signatureOf } from '../search/signature.ts';
import { validate } from '../validate/validate.ts';
import { halvings, simplerSchedules } from './simpler-schedules.ts';

/** A failure, and the executor of its workload. */
export interface FailingHistory {
  readonly executor: Executor;
  readonly failure: Failure;
}

/** When a smaller workload shifts the calls, a search this long looks for the failure again. */
const STATES_TO_SEARCH_AGAIN = 200;
/** With several processes, a state can take many boots of the whole group. */
const STATES_OF_A_GROUP = 40;
const MOST_OPERATIONS_TO_SEARCH_AGAIN = 12;

/** The fault model with only the classes, and as many crashes, as a failure needed. */
export function neededModel({ executor: { model }, failure }: FailingHistory): FaultModel {
  const used = faultsOf(failure.crash, failure.within);
  const crashes = crashesUpTo(failure.crash);
  const boots = crashes.length + killsIn(failure) + (failure.within ? 1 : 0);
  const faults = model.faults.filter(({ fault }) => used.includes(fault));
  if (used.includes('none') && faults.length === 0) faults.push({ fault: 'none' });
  return model.with({ faults, depth: Math.min(boots, model.depth) });
}

function killsIn({ crash }: Failure): number {
  const [{ trace, cut }] = crashesUpTo(crash);
  return killsBefore(trace, cut).length;
}

export async function shrink(
  start: FailingHistory,
  isWanted: Goal['isWanted'],
  budget: Budget,
): Promise<FailingHistory> {
  const shrinker = new Shrinker(start, isWanted, budget);
  do await shrinker.simplifySchedule();
  while (await shrinker.dropOperations());
  return shrinker.best;
}

class Shrinker {
  best: FailingHistory;
  readonly #budget: Budget;
  readonly #isSame: (failure: Failure) => boolean;

  constructor(start: FailingHistory, isWanted: Goal['isWanted'], budget: Budget) {
    const { harness } = start.executor;
    const { causes } = signatureOf(harness, start.failure);
    this.best = start;
    this.#budget = budget;
    this.#isSame = (failure) =>
      failure.kind === start.failure.kind &&
      isSubset(signatureOf(harness, failure).causes, causes) &&
      isWanted(failure);
  }

  async simplifySchedule(): Promise<void> {
    let hasShrunk = true;
    while (hasShrunk) hasShrunk = (await this.#dropChoice()) || (await this.#dropCrash());
  }

  /** Returns whether any could go. */
  async dropOperations(): Promise<boolean> {
    const before = this.best;
    for (const size of halvings(Math.ceil(this.#ids.length / 2))) {
      for (let end = this.#ids.length; end > 0 && !this.#budget.isSpent; end -= size) {
        const kept = this.#ids.toSpliced(Math.max(0, end - size), Math.min(size, end));
        await this.#attempt(() => this.#withOnly(kept, size === 1));
      }
    }
    return this.best !== before;
  }

  get #ids(): readonly number[] {
    return this.best.executor.workload.ids;
  }

  async #dropChoice(): Promise<boolean> {
    const { executor, failure } = this.best;
    for (const schedule of simplerSchedules(scheduleOf(failure), executor.model.hasAny(['kill']))) {
      if (await this.#attempt(async () => ({ executor, failure: await executor.failureOf(schedule) }))) return true;
      if (this.#budget.isSpent) break;
    }
    return false;
  }

  async #dropCrash(): Promise<boolean> {
    const { executor } = this.best;
    const { depth } = neededModel(this.best);
    return depth > 1 && this.#attempt(() => this.#searchAgain(executor, depth - 1));
  }

  async #withOnly(ids: readonly number[], maySearch: boolean): Promise<Candidate> {
    const { harness, workload, conditions } = this.best.executor;
    const executor = await validate(harness, withOnly(workload, ids), conditions);
    const failure = await executor.failureOf(scheduleOf(this.best.failure));
    // One operation for each process is short enough not to pay for a search of their orders.
    const isShort = executor.processes > 1 && ids.length < executor.processes;
    if (!maySearch || isShort || (failure && this.#isSame(failure))) return { executor, failure };
    return this.#searchAgain(executor, neededModel(this.best).depth);
  }

  async #searchAgain(executor: Executor, depth: number): Promise<Candidate> {
    if (executor.workload.ids.length > MOST_OPERATIONS_TO_SEARCH_AGAIN) return { executor, failure: undefined };
    const narrow = executor.with({ model: neededModel(this.best).with({ depth }) });
    const states = executor.processes > 1 ? STATES_OF_A_GROUP : STATES_TO_SEARCH_AGAIN;
    const { failure } = await find(narrow, this.#isSame, states, this.#budget);
    return { executor, failure };
  }

  /** Keeps what `run` gives if it is the same failure, and smaller. */
  async #attempt(run: () => Promise<Candidate>): Promise<boolean> {
    if (this.#budget.isSpent) return false;
    try {
      const { executor, failure } = await run();
      if (!failure || !this.#isSame(failure)) return false;
      if (compareLists(sizeOf({ executor, failure }), sizeOf(this.best)) >= 0) return false;
      this.best = { executor, failure };
      return true;
    } catch (error) {
      // A workload that lacks an operation may be one that the subject rightly refuses.
      if (error instanceof CannotCheck) return false;
      throw error;
    }
  }
}

interface Candidate {
  readonly executor: Executor;
  readonly failure: Failure | undefined;
}

/** What makes a history hard to read, the weightiest first. */
function sizeOf({ executor, failure }: FailingHistory): number[] {
  const schedule = scheduleOf(failure);
  const count = (test: (boot: BootSchedule) => unknown): number => schedule.filter(test).length;
  const deviations = schedule.flatMap((boot) => CHOICE_LISTS.flatMap((list) => boot[list] ?? [])).filter(Boolean);
  const crashes = count(({ ending }) => ending && !isExit(ending.crash)) + count(({ signal }) => signal);
  return [
    executor.workload.ids.length,
    crashes + killsIn(failure) + count(({ fault }) => fault),
    failure.within ? 1 : 0,
    deviations.length,
    count(({ ending }) => ending?.crash === 'power') + count(({ ending }) => ending?.downtime !== undefined),
    count(({ fault }) => fault?.written) + count(({ fault }) => fault?.lasts && fault.lasts !== 'call'),
  ];
}
