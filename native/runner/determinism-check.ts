import { inspect, isDeepStrictEqual } from 'node:util';
import { CannotCheck } from '../../base/cannot-check.ts';
import type { View } from '../../faults/disk/view.ts';
import type { StepResult } from '../../faults/machine.ts';
import type { NativeHost } from './host.ts';
import type { RunnerStep } from './protocol.ts';
import { Recorder } from './recorder.ts';

export interface Taken {
  readonly step: RunnerStep;
  readonly result: StepResult;
}

/** Runs one boot with no fault a second time. A state that varies by itself would pass for damage after every crash. */
export class DeterminismCheck {
  readonly #host: NativeHost;
  #isDone = false;

  constructor(host: NativeHost) {
    this.#host = host;
  }

  /** Takes the first boot that applied and read. It must be over. */
  async repeatOnce(base: View, taken: readonly Taken[]): Promise<void> {
    const has = (name: RunnerStep['name']): boolean => taken.some(({ step }) => step.name === name);
    if (this.#isDone || !has('apply') || !has('read')) return;
    if (taken.some(({ result }) => result.status !== 'returned')) return;
    this.#isDone = true;
    await this.#host.begin(base, new Recorder(this.#host, { base, bootNumber: 1, isCut: false }));
    for (const { step, result } of taken) {
      const { result: again } = await this.#host.run(step, false);
      // The search reports a step that fails, and knows more about it.
      if (again.status !== 'returned') return;
      if (step.name !== 'read' || result.status !== 'returned' || isDeepStrictEqual(result.value, again.value))
        continue;
      throw new CannotCheck(
        `The subject is not deterministic: in two runs with no fault, read gave ${brief(result.value)} and then ${brief(again.value)}.`,
        'Leave times, process and inode numbers and random ids out of the state, and keep nothing outside dir or at module level.',
      );
    }
  }
}

function brief(value: unknown): string {
  return inspect(value, { depth: 4, breakLength: Infinity, maxStringLength: 200 }).slice(0, 400);
}
