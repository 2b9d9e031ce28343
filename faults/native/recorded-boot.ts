import type { Batch, Boot, BootSettings, StepResult } from '../machine.ts';
import type { Host } from './host.ts';
import type { Step } from './protocol.ts';

/** A boot whose log will be cut. It runs once, so it settles the whole disk first and logs each effect as it comes. */
export class RecordedBoot implements Boot {
  readonly #host: Host;
  readonly #settings: BootSettings;
  readonly #afterFault: boolean;
  #begun: Promise<void> | undefined;

  constructor(host: Host, settings: BootSettings) {
    this.#host = host;
    this.#settings = settings;
    this.#afterFault = settings.number > 1;
  }

  setup(): Promise<StepResult> {
    return this.#checked({ name: 'setup' });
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
      let [running, over] = [0, false];
      const fill = (): void => {
        while (!over && running < batch.concurrency) {
          const next = batch.next();
          if (!next) break;
          running++;
          const ended = (result: StepResult): void => {
            running--;
            over ||= result.status === 'died' || result.status === 'hung';
            batch.ended(next.index, result);
            fill();
          };
          this.#host.send({ name: 'apply', operation: next.operation }, this.#afterFault, ended, reject);
        }
        if (running === 0) resolve();
      };
      fill();
    });
    await this.#host.selfCheck();
  }

  close(): Promise<StepResult> {
    return this.#checked({ name: 'close', waitsForTimers: !this.#settings.last });
  }

  stop(): void {
    if (this.#begun) this.#host.end();
  }

  #begin(): Promise<void> {
    return (this.#begun ??= this.#host.begin(this.#settings.disk, this.#settings.disk));
  }

  async #run(step: Step): Promise<StepResult> {
    await this.#begin();
    return this.#host.run(step, this.#afterFault);
  }

  async #checked(step: Step): Promise<StepResult> {
    const result = await this.#run(step);
    await this.#host.selfCheck();
    return result;
  }
}
