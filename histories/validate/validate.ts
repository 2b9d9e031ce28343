/**
 * A verdict means something only if the scenario works with no fault: its model agrees with it, and it does the same
 * twice. Validation runs it so, and refuses it otherwise. Every executor comes from here.
 */
import type { Contract } from '../../model/contract.ts';
import { Expectations, fromModel, type Derive } from '../../model/expectations.ts';
import { Executor, type Conditions } from '../execute/executor.ts';
import type { Harness } from '../execute/harness.ts';
import { learningAlong } from '../execute/learn-along.ts';
import { Learner } from '../execute/learn.ts';
import type { Workload } from '../execute/workload.ts';
import { checkModel } from './check-model.ts';
import { expiresAtRest, lateActsOf } from './timers.ts';

export type ExecutorTerms = Pick<Conditions, 'model' | 'contract'> & Partial<Conditions>;

/** An executor whose expected states have been held against the live system. */
export async function validate(harness: Harness, workload: Workload, terms: ExecutorTerms): Promise<Executor> {
  const executor = assumeValid(harness, workload, terms);
  await checkModel(executor);
  if (!harness.machine.hasShownTime?.()) return executor;
  if (!harness.scenario.model && !harness.expiresSoon && (await expiresAtRest(executor))) {
    harness.expiresSoon = true;
    return validate(harness, workload, terms);
  }
  // A part of a workload that had no late acts is not worth a look.
  return terms.lateActs?.length === 0 ? executor : executor.with({ lateActs: await lateActsOf(executor) });
}

/** For runs that judge nothing, and for a model that has agreed with the subject on other workloads. */
export function assumeValid(harness: Harness, workload: Workload, terms: ExecutorTerms): Executor {
  const conditions = { cache: harness.cache, meter: { recoveries: 0 }, ...terms };
  return new Executor(harness, workload, expectationsOf(harness, workload, terms.contract), conditions);
}

function expectationsOf(harness: Harness, workload: Workload, { comparesStates }: Contract): Expectations {
  const { model } = harness.scenario;
  const watched = (derive: Derive): Derive => (comparesStates ? noticingHidden(harness, derive) : derive);
  if (model) return new Expectations(watched(fromModel(model, workload.operations)));
  const learner = new Learner(harness, workload);
  const derive = learningAlong(learner, workload.ids.length, harness.machine.caveats);
  return new Expectations(watched(derive), (sequence) => learner.future(sequence));
}

function noticingHidden({ machine }: Harness, derive: Derive): Derive {
  return async (sequence, known) => {
    const state = await derive(sequence, known);
    const hidden = state?.hidden;
    if (hidden) machine.caveats.add('hidden-state', `A state holds ${hidden}, which the comparison cannot see into.`);
    return state;
  };
}
