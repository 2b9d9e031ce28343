/**
 * Makes the generated operations of a shrunk history simple, by letting fast-check shrink the list that it drew. Which
 * operations stay is already settled, so only the steps that change a value in one of those are tried.
 */
import type { Arbitrary } from 'fast-check';
import { CannotCheck } from '../../base/cannot-check.ts';
import { PAGE } from '../../faults/disk/view.ts';
import { fingerprint } from '../../model/fingerprint.ts';
import { Executor } from '../execute/executor.ts';
import { RecoveryCache } from '../execute/recovery-cache.ts';
import { crashesUpTo } from '../execute/trace.ts';
import { scheduleOf, type Failure } from '../execute/verdict.ts';
import { drawing, isGenerated, withOnly, workloadOf, type Workload } from '../execute/workload.ts';
import type { Budget } from '../search/budget.ts';
import { find } from '../search/find.ts';
import type { Goal } from '../search/search.ts';
import { isWithin, signatureOf } from '../search/signature.ts';
import { validate } from '../validate/validate.ts';
import { neededModel, shrink, type FailingHistory } from './shrink.ts';

const STATES_TO_SEARCH_AGAIN = 100;
const MOST_TRIED = 400;

export async function shrinkValues(
  start: FailingHistory,
  isWanted: Goal['isWanted'],
  budget: Budget,
): Promise<FailingHistory> {
  const { harness, workload, model } = start.executor;
  if (!isGenerated(harness.scenario) || workload.ids.length === 0) return start;
  const { asyncProperty, check } = await import('fast-check');
  const isSame = sameAs(start, isWanted);
  const keyOf = (operations: readonly unknown[]): string => fingerprint(operations, true);
  const { length } = (await workloadOf(harness.scenario, model.seed, workload.number)).ids;

  let best = start;
  let isFirst = true;
  let tried = 0;
  const stillFails = async (list: unknown[]): Promise<boolean> => {
    const smaller = withOnly({ ...workload, operations: list, ids: [...list.keys()] }, workload.ids);
    const isUnchanged = keyOf(smaller.operations) === keyOf(best.executor.workload.operations);
    // The first list is the one that was drawn.
    if (isFirst) {
      isFirst = false;
      return isUnchanged;
    }
    if (list.length !== length || isUnchanged || tried === MOST_TRIED) return false;
    tried++;
    const found = await failureWith(best, smaller, isSame, budget);
    best = found ?? best;
    return found !== undefined;
  };
  const errors: unknown[] = [];
  const property = asyncProperty(harness.scenario.operations as Arbitrary<unknown[]>, async (list) => {
    try {
      return !(await budget.allowsMore()) || !(await stillFails(list));
    } catch (error) {
      // fast-check would take it for a failure of the property.
      errors.push(error);
      return true;
    }
  });
  const { counterexamplePath } = await check(property, drawing(model.seed, workload.number));
  if (errors.length > 0) throw errors[0];
  if (best === start || counterexamplePath === null) return start;

  // A replay file finds these values again by fast-check's path to them.
  const { workload: simplest, expectations, conditions } = best.executor;
  const executor = new Executor(harness, { ...simplest, path: counterexamplePath }, expectations, conditions);
  return shrink({ executor, failure: best.failure }, isSame, budget);
}

function sameAs({ executor: { harness }, failure }: FailingHistory, isWanted: Goal['isWanted']): Goal['isWanted'] {
  const signature = signatureOf(harness, failure);
  // Real filesystems tear a write only between pages, so a smaller one would hide the failure there.
  const needsPages = signature.causes.some((cause) => /^data of|on write of/.test(cause)) && spansPages(failure);
  return (other) => {
    const own = signatureOf(harness, other);
    const isAlike = other.kind === failure.kind && isWithin(own, signature) && isWithin(signature, own);
    return isAlike && isWanted(other) && (!needsPages || spansPages(other));
  };
}

function spansPages({ crash }: Failure): boolean {
  const effects = crashesUpTo(crash).flatMap(({ trace, cut }) => trace.disk.log.effects.slice(0, cut.effects));
  return effects.some((it) => it.type === 'write' && (it.offset % PAGE) + it.requested > PAGE);
}

async function failureWith(
  history: FailingHistory,
  workload: Workload,
  isSame: Goal['isWanted'],
  budget: Budget,
): Promise<FailingHistory | undefined> {
  const { harness, conditions } = history.executor;
  try {
    // The cache knows an operation by its id, which now stands for another value.
    const executor = await validate(harness, workload, { ...conditions, cache: new RecoveryCache() });
    const again = await executor.failureOf(scheduleOf(history.failure));
    if (again && isSame(again)) return { executor, failure: again };
    const narrow = executor.with({ model: neededModel(history) });
    const { failure } = await find(narrow, isSame, STATES_TO_SEARCH_AGAIN, budget);
    return failure && { executor, failure };
  } catch (error) {
    // The subject may rightly refuse the smaller value.
    if (error instanceof CannotCheck) return undefined;
    throw error;
  }
}
