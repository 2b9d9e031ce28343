import type { Batch, Boot, BootSettings, StepResult } from '../../faults/machine.ts';
import type { NativeHost } from './host.ts';
import type { RunnerStep } from './protocol.ts';
import type { DeterminismCheck, Taken } from './determinism-check.ts';
import { isFatal } from './steps.ts';

/** A boot whose log will be cut. It runs once, so it settles the whole disk first and logs each effect as it comes. */
export class RecordedBoot implements Boot {
  readonly #host: NativeHost;
  readonly #settings: BootSettings;
  readonly #afterFault: boolean;
  readonly #determinism: DeterminismCheck | undefined;
  readonly #taken: Taken[] = [];
  #begun: Promise<void> | undefined;

  constructor(host: NativeHost, settings: BootSettings, determinism: DeterminismCheck | undefined) {
    this.#determinism = determinism;
    this.#host = host;
    this.#settings = settings;
    this.#afterFault = settings.number > 1;
  }

  setup(): Promise<StepResult> {
    return this.#run({ name: 'setup' });
  }

  open(): Promise<StepResult> {
    return this.#run({ name: 'open' });
  }

  read(): Promise<StepResult> {
    return this.#run({ name: 'read' });
  }

  async apply(batch: Batch): Promise<void> {
    await this.#begin();
    await new Promise<void>((resolve, reject) => {
      let running = 0;
      let over = false;
      const fill = (): void => {
        while (!over && running < batch.concurrency) {
          const next = batch.next();
          if (!next) break;
          running++;
          const step: RunnerStep = { name: 'apply', operation: next.operation };
          const ended = (result: StepResult): void => {
            running--;
            this.#taken.push({ step, result });
            over ||= isFatal(result);
            batch.ended(next.index, result);
            fill();
          };
          this.#host.send(step, this.#afterFault, ended, reject);
        }
        if (running === 0) resolve();
      };
      fill();
    });
    await this.#host.selfCheck();
  }

  async close(): Promise<StepResult> {
    const result = await this.#run({ name: 'close', waitsForTimers: !this.#settings.last });
    await this.#host.selfCheck();
    await this.#determinism?.repeatOnce(this.#settings.disk.base, this.#taken);
    return result;
  }

  stop(): void {
    if (this.#begun) this.#host.end();
  }

  #begin(): Promise<void> {
    this.#begun ??= this.#host.begin(this.#settings.disk, this.#settings.disk);
    return this.#begun;
  }

  async #run(step: RunnerStep): Promise<StepResult> {
    await this.#begin();
    const result = await this.#host.run(step, this.#afterFault);
    this.#taken.push({ step, result });
    return result;
  }
}
