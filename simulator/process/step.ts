import { isPromise } from 'node:util/types';
import { CannotCheck } from '../../base/cannot-check.ts';
import type { Awaitable, Batch, StepResult } from '../../faults/machine.ts';
import { bootTime } from './clock.ts';
import { bootStorage } from './context.ts';
import { drive } from './drive.ts';
import { escapeIn } from './escapes.ts';
import { resourcesMade } from './resources.ts';
import { type Identity, operationStorage, type VirtualProcess } from './virtual-process.ts';

const HUNG: StepResult = { status: 'hung' };

/** A promise of a test runner's sandbox is no instance of our `Promise`. */
function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as PromiseLike<unknown> | undefined)?.then === 'function';
}

/** Calls subject code. A promise in the result is the subject's own, so that nobody hears of its end before we do. */
function enter(process: VirtualProcess, body: () => unknown): StepResult | Promise<unknown> {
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

function whenSettled(process: VirtualProcess, promise: Promise<unknown>, report: (result: StepResult) => void): void {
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

export function runStep(process: VirtualProcess, step: string, body: () => unknown): Awaitable<StepResult> {
  process.identity = { number: process.number, step, stream: undefined };
  const started = enter(process, body);
  if (!isThenable(started)) return conclude(process, started);
  let result = HUNG;
  whenSettled(process, started, (settled) => (result = settled));
  return drive(process, () => result !== HUNG).then(() => conclude(process, result));
}

export function runBatch(
  process: VirtualProcess,
  batch: Batch,
  apply: (operation: unknown) => unknown,
  numberFor: ((index: number) => number) | undefined,
): Awaitable<void> {
  const running: number[] = [];
  let over = false;
  let failure: { error: unknown } | undefined;

  function begin(index: number, operation: unknown): StepResult | Promise<unknown> {
    const number = numberFor?.(index) ?? process.number;
    const identity: Identity = { number, step: index, stream: undefined };
    process.identity = identity;
    process.clock.beginOperation(index, Math.max(process.clock.origin, bootTime(number, 0)));
    const body = (): unknown => apply(operation);
    return enter(process, batch.concurrency > 1 ? () => operationStorage.run(identity, body) : body);
  }

  function fill(): void {
    while (!over && running.length < batch.concurrency) {
      const next = batch.next();
      if (!next) {
        over = true;
        return;
      }
      const started = begin(next.index, next.operation);
      if (isThenable(started)) {
        running.push(next.index);
        whenSettled(process, started, (result) => settled(next.index, result));
      } else batch.ended(next.index, conclude(process, started));
      over ||= !process.alive;
    }
  }

  function settled(index: number, result: StepResult): void {
    if (!process.alive || failure) return;
    try {
      running.splice(running.indexOf(index), 1);
      batch.ended(index, conclude(process, result));
      fill();
    } catch (error) {
      failure = { error };
    }
  }

  fill();
  if (running.length === 0) return undefined;
  return drive(process, () => running.length === 0 || failure !== undefined).then(() => {
    if (failure) throw failure.error;
    const ending = conclude(process, HUNG);
    for (const index of running) batch.ended(index, ending);
  });
}
