import { isPromise } from 'node:util/types';
import { CannotCheck } from '../../base/cannot-check.ts';
import type { Awaitable, StepResult } from '../../faults/machine.ts';
import { bootStorage } from './context.ts';
import { drive } from './drive.ts';
import { escapeIn } from './escapes.ts';
import { resourcesMade } from './resources.ts';
import type { VirtualProcess } from './virtual-process.ts';

export const HUNG: StepResult = { status: 'hung' };

const STEPS = { open: { kind: 'open' }, read: { kind: 'read' }, close: { kind: 'close' } } as const;

/** A promise of a test runner's sandbox is no instance of our `Promise`. */
function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as PromiseLike<unknown> | undefined)?.then === 'function';
}

/** Calls subject code. A promise in the result is the subject's own, so that nobody hears of its end before we do. */
export function enter(process: VirtualProcess, body: () => unknown): StepResult | Promise<unknown> {
  if (!process.alive) return HUNG;
  const resources = resourcesMade();
  try {
    const value = bootStorage.run(process, body);
    if (!isThenable(value)) return { status: 'returned', value };
    return isPromise(value) ? value : bootStorage.run(process, () => Promise.resolve(value));
  } catch (error) {
    return { status: 'threw', error };
  } finally {
    if (resourcesMade() !== resources) process.madeAsyncResources = true;
  }
}

export function whenSettled(
  process: VirtualProcess,
  promise: Promise<unknown>,
  report: (result: StepResult) => void,
): void {
  const settle = (result: StepResult): void => {
    report(result);
    process.loop.wake?.();
  };
  promise.then(
    (value) => settle({ status: 'returned', value }),
    (error: unknown) => settle({ status: 'threw', error }),
  );
}

/** A refusal, or the end of the process, counts for more than what the subject's code made of it. */
export function conclude(process: VirtualProcess, result: StepResult): StepResult {
  if (process.refusal) throw process.refusal;
  if (result.status === 'threw' && result.error instanceof CannotCheck) throw result.error;
  const outcome = process.ending ?? result;
  const escape = 'error' in outcome && !process.host.freshModules && escapeIn(process, outcome.error);
  if (escape) throw escape;
  return outcome;
}

export function runStep(
  process: VirtualProcess,
  step: 'open' | 'read' | 'close',
  body: () => unknown,
): Awaitable<StepResult> {
  const actor = process.beginStep({ number: process.number, step, stream: undefined }, STEPS[step]);
  const started = enter(process, body);
  if (!isPromise(started)) {
    process.endStep(actor);
    return conclude(process, started);
  }
  let result = HUNG;
  whenSettled(process, started, (settled) => {
    process.endStep(actor);
    result = settled;
  });
  return drive(process, () => result !== HUNG).then(() => conclude(process, result));
}
