/**
 * Applies a batch of operations, at most `concurrency` at a time. In the plain order each begins as soon as there is room.
 * It may also be held back, to arrive at any later turn of the loop. Whenever none is running, the process may idle.
 */
import { isPromise } from 'node:util/types';
import type { Awaitable, Batch, StepResult } from '../../faults/machine.ts';
import { bootTime } from './clock.ts';
import { outsideBoot } from './context.ts';
import { drive } from './drive.ts';
import { chooseIdle, type Idle } from './idle.ts';
import { resourcesMade } from './resources.ts';
import { conclude, enter, HUNG, whenSettled } from './step.ts';
import { LoopTask } from './timer.ts';
import { operationStorage, type StepIdentity, type VirtualProcess } from './virtual-process.ts';

export class BatchRun {
  readonly #process: VirtualProcess;
  readonly #batch: Batch;
  readonly #apply: (operation: unknown) => unknown;
  readonly #numberFor: ((index: number) => number) | undefined;
  readonly #running: number[] = [];
  #isOver = false;
  /** Whether the chooser has been asked about idling since the last operation began. */
  #hasIdled = false;
  #idle: Idle | undefined;
  #mayHaveMicrotasks = false;
  #failure: { error: unknown } | undefined;

  constructor(
    process: VirtualProcess,
    batch: Batch,
    apply: (operation: unknown) => unknown,
    numberFor: ((index: number) => number) | undefined,
  ) {
    this.#process = process;
    this.#batch = batch;
    this.#apply = apply;
    this.#numberFor = numberFor;
  }

  /** Synchronous operations that follow each other at once cost no promise. */
  run(): Awaitable<void> {
    this.#fill();
    return this.#running.length > 0 || this.#idle ? this.#runToEnd() : undefined;
  }

  async #runToEnd(): Promise<void> {
    const process = this.#process;
    for (;;) {
      if (this.#running.length > 0) await drive(process, () => this.#running.length === 0 || !!this.#failure);
      if (this.#failure) throw this.#failure.error;
      const ending = conclude(process, HUNG);
      for (const index of this.#running) this.#batch.ended(index, ending);
      const idle = this.#idle;
      if (!idle || !process.alive) return;
      this.#idle = undefined;
      await idle();
      this.#fill();
    }
  }

  #fill(): void {
    while (this.#process.alive && this.#mayBegin()) this.#beginNext();
  }

  #beginNext(): void {
    const next = this.#process.isSignalled ? undefined : this.#batch.next();
    if (next) this.#begin(next.index, next.operation);
    else this.#isOver = true;
  }

  #mayBegin(): boolean {
    const process = this.#process;
    const { scheduler } = process;
    if (this.#running.length === 0) {
      if (scheduler) scheduler.heldBack = undefined;
      if (!this.#hasIdled) this.#idle = chooseIdle(process, this.#mayHaveMicrotasks);
      this.#hasIdled = true;
      return !this.#idle && !this.#isOver;
    }
    if (this.#isOver || scheduler?.heldBack || this.#running.length >= this.#batch.concurrency) return false;
    if (process.isSignalled || this.#batch.hasNext?.() === false || scheduler?.choose(2) !== 1) return true;
    process.clock.reserveOperation();
    const begin = new LoopTask(() => {
      scheduler.heldBack = undefined;
      outsideBoot(() => this.#goOn(() => this.#beginNext()));
    });
    scheduler.heldBack = { begin, since: process.loop.changes };
    return false;
  }

  #begin(index: number, operation: unknown): void {
    const process = this.#process;
    const { clock } = process;
    const number = this.#numberFor?.(index) ?? process.number;
    const identity: StepIdentity = { number, step: index, stream: undefined };
    const actor = process.beginStep(identity, { kind: 'operation', operation: index });
    clock.beginOperation(index, number === process.number ? clock.origin : Math.max(clock.origin, bootTime(number, 0)));
    this.#hasIdled = false;
    if (this.#running.length === 0) process.replies?.forget();

    const body = (): unknown => this.#apply(operation);
    const resources = resourcesMade();
    const started = enter(process, this.#batch.concurrency > 1 ? () => operationStorage.run(identity, body) : body);
    const isAsynchronous = isPromise(started);
    this.#mayHaveMicrotasks = !isAsynchronous && resourcesMade() !== resources;
    if (!isAsynchronous) {
      process.endStep(actor);
      return this.#batch.ended(index, conclude(process, started));
    }
    this.#running.push(index);
    whenSettled(process, started, (result) => {
      process.endStep(actor);
      this.#settled(index, result);
    });
  }

  #settled(index: number, result: StepResult): void {
    const process = this.#process;
    if (!process.alive || this.#failure) return;
    const repliedAt = process.replies?.awaited;
    const told = result.status === 'returned' && repliedAt !== undefined ? { ...result, repliedAt } : result;
    this.#running.splice(this.#running.indexOf(index), 1);
    this.#goOn(() => this.#batch.ended(index, conclude(process, told)));
  }

  /** From a callback, whose error would otherwise be taken for the subject's. */
  #goOn(first: () => void): void {
    try {
      first();
      this.#fill();
    } catch (error) {
      this.#failure = { error };
    }
  }
}
