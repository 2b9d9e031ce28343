// Bugs that show after every fault, although none of them is to blame.
import { randomStream } from '../base/random.ts';
import type { Effect } from '../faults/disk/effects.ts';
import { NO_FAULT, type Chooser } from '../histories/execute/chooser.ts';
import type { Executor } from '../histories/execute/executor.ts';
import type { Crash } from '../histories/execute/trace.ts';
import type { Failure } from '../histories/execute/verdict.ts';
import { Exploration } from '../histories/search/exploration.ts';
import { inodeOf, isData } from './calls.ts';
import { isDraftIn } from './file-roles.ts';

const MOST_ORDERS_TRIED = 100;
const MOST_RESTARTS_TRIED = 20;

/** Whether a single process died or hung by itself, so that no restart plays a part. */
export function isStuckAlone({ observation, crash: { trace } }: Failure): boolean {
  return observation === trace.stuck && !trace.interleaving;
}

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

/** The call by which an operation writes to a temporary file that another has made. */
export function draftSharedIn({ trace, cut }: Crash): Effect | undefined {
  const { log, actors } = trace.disk;
  const makers = new Map<number | undefined, { readonly path: string; readonly operation: number | undefined }>();
  return log.effects.slice(0, cut.effects).find((effect, at) => {
    const operation = actors?.at(at)?.operation;
    if (effect.type === 'name' && effect.born) makers.set(effect.inode.id, { path: effect.path, operation });
    const maker = isData(effect) ? makers.get(inodeOf(effect)) : undefined;
    return maker?.path === effect.path && maker.operation !== operation && isDraftIn(trace, effect.path);
  });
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
