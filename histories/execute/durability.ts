/** Under a scenario's `durable`, a crash may take back some acknowledged operations. A clean exit may take back none. */
import { inspect } from 'node:util';
import { CannotCheck } from '../../base/cannot-check.ts';
import type { Disk } from '../../faults/disk/disk.ts';
import { hasFailed } from '../../faults/disk/effects.ts';
import type { Behaviour } from '../../model/scenario.ts';
import { copyOf } from '../../model/state.ts';
import type { Mark } from './trace.ts';
import { idAt, type Workload } from './workload.ts';

const REMEDY = 'Have `durable` return true or false for every operation.';

const answers = new WeakMap<Workload, readonly boolean[]>();

/** The first question about a workload is put to the scenario for all its operations. */
export function isDurable(scenario: Behaviour, workload: Workload, place: number): boolean {
  if (!scenario.durable) return true;
  const known = answers.get(workload) ?? workload.operations.map((_, each) => ask(scenario, workload, each));
  answers.set(workload, known);
  return known[place] === true;
}

function ask(scenario: Behaviour, workload: Workload, place: number): boolean {
  const which = `operation ${idAt(workload, place) + 1}`;
  let answer: unknown;
  try {
    answer = scenario.durable?.(copyOf(workload.operations[place]));
  } catch (cause) {
    const thrown = (cause as Error | undefined)?.message ?? inspect(cause);
    throw new CannotCheck(`The scenario's durable threw on ${which}: ${thrown}`, REMEDY, { cause });
  }
  if (typeof (answer as PromiseLike<unknown> | undefined)?.then !== 'function') return Boolean(answer);
  Promise.resolve(answer).catch(() => {});
  throw new CannotCheck(`The scenario's durable returned a promise for ${which}.`, REMEDY);
}

/**
 * After an I/O error, whether the subject went on to say that all is saved: no operation threw, and `close` returned
 * after the last call that failed. A timer or a hook has nobody to tell.
 */
export function hidesError({ log, actors }: Disk, marks: readonly Mark[], scenario: Behaviour): boolean {
  if (!scenario.close || marks.some(({ type }) => type === 'failed')) return false;
  const idleFrom = marks.at(-1)?.at ?? 0;
  return log.effects.every((effect, at) => at < idleFrom || !hasFailed(effect) || actors?.at(at)?.kind === 'close');
}
