import { LogView } from '../../faults/disk/log-view.ts';
import type { Batch, Boot, BootSettings, StepResult } from '../../faults/machine.ts';
import type { DeterminismCheck, Taken } from './determinism-check.ts';
import { handOn, offer, sited } from './hand-on.ts';
import type { NativeHost } from './host.ts';
import type { RunnerStep } from './protocol.ts';
import { Recorder } from './recorder.ts';
import { isFatal } from './apply-in-turn.ts';

const FIRST_BOOT_ONLY =
  'Under strace, enospc and eio strike only the first boot, and only while operations run one at a time. Other calls were not failed.';

/** A boot that runs once. So it settles the whole disk first, and the effects of each step are logged when that ends. */
export class RecordedBoot implements Boot {
  readonly #host: NativeHost;
  readonly #settings: BootSettings;
  readonly #afterFault: boolean;
  readonly #determinism: DeterminismCheck | undefined;
  readonly #taken: Taken[] = [];
  readonly #base: LogView;
  readonly #recorder: Recorder;
  #begun: Promise<unknown> | undefined;
  #handedOn = 0;

  constructor(host: NativeHost, settings: BootSettings, determinism: DeterminismCheck | undefined) {
    const { disk, number, last } = settings;
    this.#determinism = determinism;
    this.#host = host;
    this.#settings = settings;
    this.#afterFault = number > 1;
    this.#base = new LogView(disk.base, disk.log, disk.log.effects.length);
    this.#recorder = new Recorder(host, { base: this.#base, bootNumber: number, isCut: number > 0 && !last });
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
          const ended = (result: StepResult, effects: number): void => {
            running--;
            this.#taken.push({ step, result });
            over ||= isFatal(result);
            this.#handOn(effects);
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
    this.#handOn();
  }

  async close(): Promise<StepResult> {
    const result = await this.#run({ name: 'close', waitsForTimers: !this.#settings.last });
    await this.#host.selfCheck();
    this.#handOn();
    await this.#determinism?.repeatOnce(this.#base, this.#taken);
    return result;
  }

  stop(): void {
    if (this.#begun) this.#host.end();
  }

  #begin(): Promise<unknown> {
    this.#begun ??= this.#host.begin(this.#base, this.#recorder, { stacks: this.#settings.sites });
    return this.#begun;
  }

  async #run(step: RunnerStep): Promise<StepResult> {
    await this.#begin();
    const { result, effects } = await this.#host.run(step, this.#afterFault);
    this.#taken.push({ step, result });
    this.#handOn(effects);
    return result;
  }

  #handOn(upTo = this.#recorder.calls.length): void {
    const { disk } = this.#settings;
    for (const recorded of this.#recorder.calls.slice(this.#handedOn, upTo)) {
      const effect = sited(recorded, this.#host.sites);
      const failure = offer(disk, effect, recorded.attempt, () => {
        this.#host.caveats.add('native-unreachable-call', FIRST_BOOT_ONLY);
        return false;
      });
      handOn(disk, effect, failure);
      this.#handedOn++;
    }
  }
}
