/**
 * strace can fail only the nth call of each thread, counted from when it began to trace. To fail exactly one call, in any
 * thread, the program is halted just before it and handed to a new strace, for which that call is the first. After the
 * failure it is handed on again, so that no later process meets the same error.
 */
import { present } from '../../../base/invariant.ts';
import type { Syscall } from '../../strace/parser.ts';
import type { Station } from '../children.ts';
import type { BootNeeds } from '../host.ts';
import { stopsAfter, type Injection } from '../launch.ts';
import type { RecordedCall } from '../recorder.ts';
import { replaceTracer } from '../replace-tracer.ts';
import type { TracedChild } from '../traced-child.ts';
import type { CallAddress, LiveFault, FaultProgress } from './live-fault.ts';

export class Handover implements LiveFault {
  readonly needs: BootNeeds = { liveFaults: true };
  /** Set if the system does not let strace attach to a running process. */
  wasForbidden = false;
  hasFailed = false;
  readonly #address: CallAddress;
  readonly #code: Injection['code'];
  #child: TracedChild | undefined;
  #state: 'waiting' | 'armed' | 'over' = 'waiting';
  #handing: Promise<void> | undefined;

  constructor(address: CallAddress, code: Injection['code']) {
    this.#address = address;
    this.#code = code;
  }

  begin({ child }: Station): void {
    this.#child = child;
  }

  afterCall(call: Syscall, _made: readonly RecordedCall[], progress: FaultProgress): void {
    if (!stopsAfter(call)) return;
    const { name, changes, skips } = this.#address;
    if (this.#state === 'waiting' && progress.changes === changes && progress.since(name) === skips) {
      this.#state = 'armed';
      this.#handOver({ call: name, nth: 1, code: this.#code });
    } else if (this.#state === 'armed' && call.injected) {
      this.#state = 'over';
      this.#handOver(undefined);
    }
  }

  async end(): Promise<void> {
    await this.#handing;
    if (this.#state === 'armed') this.#child?.abandon('The call that was to fail never came.');
  }

  #handOver(injection: Injection | undefined): void {
    const child = present(this.#child, 'the boot has begun');
    this.#handing = replaceTracer(child, { ...child.tracing, injection }).then((outcome) => {
      this.hasFailed ||= outcome !== 'done';
      this.wasForbidden ||= outcome === 'forbidden';
    });
  }
}
