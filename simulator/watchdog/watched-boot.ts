import type { Awaitable, Batch, Boot, LateAct, StepResult } from '../../faults/machine.ts';
import { beat } from './heartbeat.ts';

export type Spun = Extract<StepResult, { status: 'hung' }>;

export interface StepRunner {
  /** Runs one step under a time limit. If that is passed, its result is `ifSpun`'s. */
  run<Result>(step: () => Awaitable<Result>, ifSpun: (spun: Spun) => Result): Awaitable<Result>;
}

const asItIs = (spun: Spun): StepResult => spun;

/** A boot whose steps end even if the subject spins. */
export class WatchedBoot implements Boot {
  readonly #boot: Boot;
  readonly #steps: StepRunner;

  constructor(boot: Boot, steps: StepRunner) {
    this.#boot = boot;
    this.#steps = steps;
  }

  setup(): Awaitable<StepResult> {
    return this.#steps.run(() => this.#boot.setup(), asItIs);
  }

  open(): Awaitable<StepResult> {
    return this.#steps.run(() => this.#boot.open(), asItIs);
  }

  read(): Awaitable<StepResult> {
    return this.#steps.run(() => this.#boot.read(), asItIs);
  }

  close(): Awaitable<StepResult> {
    return this.#steps.run(() => this.#boot.close(), asItIs);
  }

  apply(batch: Batch): Awaitable<void> {
    const running = new Set<number>();
    const watched: Batch = {
      concurrency: batch.concurrency,
      hasNext: () => batch.hasNext?.() ?? true,
      next: () => {
        // The limit is for each operation, not for all of them.
        beat();
        const next = batch.next();
        if (next) running.add(next.index);
        return next;
      },
      ended: (index, result) => {
        if (running.delete(index)) batch.ended(index, result);
      },
    };
    // If none is running, one returned and left a spin behind. The next step then finds the process hung.
    const endAll = (spun: Spun): void => running.forEach((index) => watched.ended(index, spun));
    return this.#steps.run(() => this.#boot.apply(watched), endAll);
  }

  nextTimerAt(): number | undefined {
    return this.#boot.nextTimerAt?.();
  }

  waitUntil(time: number): Awaitable<StepResult> {
    return this.#steps.run(() => this.#boot.waitUntil?.(time) ?? { status: 'returned', value: undefined }, asItIs);
  }

  findLateActs(): Awaitable<LateAct[]> {
    return this.#steps.run(
      () => this.#boot.findLateActs?.() ?? [],
      () => [],
    );
  }

  hasWorkLeft(): boolean {
    return this.#boot.hasWorkLeft?.() ?? false;
  }

  mayRace(): boolean {
    return this.#boot.mayRace?.() ?? false;
  }

  stop(): void {
    this.#boot.stop();
  }
}
