// Bugs that show after every fault, although none of them is to blame.
import { randomStream } from '../base/random.ts';
import { NO_FAULT, type Chooser } from '../histories/execute/chooser.ts';
import type { Executor } from '../histories/execute/executor.ts';
import { Exploration } from '../histories/search/exploration.ts';

const MOST_ORDERS_TRIED = 100;
const MOST_RESTARTS_TRIED = 20;

/** Whether the operations go wrong with no fault when they overlap, and right when they take turns. */
export async function isRace(executor: Executor): Promise<boolean> {
  const { harness, workload, model } = executor;
  const overlaps = (harness.scenario.concurrency ?? 1) > 1 && workload.ids.length > 1;
  if (!overlaps || !harness.machine.traits.deterministic || (await failsAnyRestart(executor))) return false;
  const orders = new Exploration(() => randomStream(model.seed, 'race'));
  while (!orders.isDone && orders.visits < MOST_ORDERS_TRIED) {
    if (await endsWrong(executor, orders.path)) return true;
    orders.finish();
  }
  return false;
}

/** Whether a clean close and a reopen are enough, after operations that take turns. */
export function failsAnyRestart(executor: Executor): Promise<boolean> {
  return endsWrong(executor.with({ concurrency: 1, processes: 1 }), NO_FAULT);
}

/** Whether they are enough if the next operation follows. */
export async function failsRestartBetween(executor: Executor): Promise<boolean> {
  for (let done = 1; done < Math.min(executor.workload.ids.length, MOST_RESTARTS_TRIED); done++)
    if (await endsWrong(executor.with({ concurrency: 1, processes: 1 }), { ...NO_FAULT, length: () => done }))
      return true;
  return false;
}

async function endsWrong(executor: Executor, chooser: Chooser): Promise<boolean> {
  const faultless = executor.with({ model: executor.model.with({ faults: [] }), sites: false });
  const verdict = await faultless.restartAfter(await faultless.firstBoot(chooser));
  return verdict.type === 'failed';
}
