/**
 * The one lifecycle of a boot: open, work, close, stop. Setup, learning, a traced boot and a recovery all go through it,
 * and differ only in their work. Each step gives a `StepFailure` if it did not return.
 */
import { inspect } from 'node:util';
import type { CannotCheck } from '../../base/cannot-check.ts';
import { present } from '../../base/invariant.ts';
import { Disk } from '../../faults/disk/disk.ts';
import type { View } from '../../faults/disk/view.ts';
import { andThen } from '../../faults/machine.ts';
import type { Awaitable, Boot, BootSettings, LateAct, Machine, StepResult, Traits } from '../../faults/machine.ts';
import type { Observation, StepFailure, StepName } from '../../model/observation.ts';
import { stateOf, type State } from '../../model/state.ts';
import { failsWithNoFault } from './refusals.ts';
import { requestAt, type Workload } from './workload.ts';

const LONGEST_MESSAGE = 400;
const TIME_STEP = 30_000;

/** The subject's caller, who hears of each operation's start and end. Operations go by their place. */
export interface Client {
  readonly concurrency: number;
  /** Asked before each operation. */
  goesOn(): boolean;
  began(place: number): void;
  /** `repliedAt` is the length of the log when the reply was written, if the caller heard it later. */
  acknowledged(place: number, repliedAt?: number): void;
  /** Whether the caller takes this error in its stride. If not, no further operation begins. */
  tolerates(place: number, failure: StepFailure): boolean;
}

const PLAIN_CLIENT: Client = {
  concurrency: 1,
  goesOn: () => true,
  began: () => {},
  acknowledged: () => {},
  tolerates: () => false,
};

export class RunningBoot {
  readonly disk: Disk;
  /** Whether `close` returned, and the process then did all its work or chose to quit. */
  hasExitedCleanly = false;
  hasErrorStatus = false;
  readonly #boot: Boot;
  readonly #traits: Traits;
  /** What lay behind each failure. It holds the subject's errors, so it must not outlive the boot's use. */
  #results: Map<StepFailure, StepResult> | undefined;
  /** Once the process has died, hung or been closed, only `stop` is left. */
  #isOver = false;

  constructor(machine: Machine, settings: BootSettings) {
    this.disk = settings.disk;
    this.#traits = machine.traits;
    this.#boot = machine.boot(settings);
  }

  setup(): Awaitable<StepFailure | undefined> {
    return andThen(this.#boot.setup(), (result) => this.#failureOf('setup', result));
  }

  open(): Awaitable<StepFailure | undefined> {
    return andThen(this.#boot.open(), (result) => this.#failureOf('open', result));
  }

  read(toState: (value: unknown) => State = stateOf): Awaitable<Observation> {
    return andThen(this.#boot.read(), (result) => this.#observationOf(result, toState));
  }

  /** Opens and reads. A synchronous subject costs no promise. */
  observe(): Awaitable<Observation> {
    return andThen(this.#boot.open(), (result) => this.#failureOf('open', result) ?? this.read());
  }

  /** Gives what stopped the operations, if anything did. */
  async apply(workload: Workload, places: readonly number[], client = PLAIN_CLIENT): Promise<StepFailure | undefined> {
    const running = new Map<number, number>();
    let started = 0;
    let stopped: StepFailure | undefined;
    await this.#boot.apply({
      concurrency: client.concurrency,
      hasNext: () => started < places.length,
      next: () => {
        const place = places[started];
        if (place === undefined || stopped || !client.goesOn()) return undefined;
        started++;
        const request = requestAt(workload, place);
        running.set(request.index, place);
        client.began(place);
        return request;
      },
      ended: (id, result) => {
        const place = present(running.get(id), 'an operation ends only after it began');
        if (result.status === 'returned') return client.acknowledged(place, result.repliedAt);
        // The end of the process says more than an error does, and its first cause says most.
        const wasOver = this.#isOver;
        const failure = this.#noted('apply', result);
        if (!(result.status === 'threw' && client.tolerates(place, failure)) && !wasOver) stopped = failure;
      },
    });
    this.#checkLimits();
    return stopped;
  }

  /** Does nothing if the process is gone. `step` is the one to blame. */
  close(step: StepName = 'close'): Awaitable<StepFailure | undefined> {
    if (this.#isOver) return undefined;
    this.#isOver = true;
    return andThen(this.#boot.close(), (result) => {
      this.hasExitedCleanly = result.status === 'returned' && !result.isCutShort;
      this.hasErrorStatus = result.status === 'returned' && result.hasErrorStatus === true;
      return this.#failureOf(step, result);
    });
  }

  /** Lets the process idle until this time. */
  async waitUntil(time: number): Promise<StepFailure | undefined> {
    const result = await this.#boot.waitUntil?.(time);
    return result && this.#failureOf('apply', result);
  }

  async findLateActs(): Promise<LateAct[]> {
    return (await this.#boot.findLateActs?.()) ?? [];
  }

  get nextTimerAt(): number {
    return this.#boot.nextTimerAt?.() ?? Infinity;
  }

  /** Whether ending the process could still run code of the subject's, other than its `close`. */
  get hasWorkLeft(): boolean {
    return this.#boot.hasWorkLeft?.() ?? false;
  }

  get mayRace(): boolean {
    return this.#boot.mayRace?.() ?? false;
  }

  stop(): void {
    this.#boot.stop();
  }

  /** The refusal of a subject that failed in this boot although nothing went wrong. */
  refusalFor(failure: StepFailure, when = ''): CannotCheck {
    const result = present(this.#results?.get(failure), 'a boot is asked only about its own failures');
    return failsWithNoFault(failure, result, this.#traits, when);
  }

  #observationOf(result: StepResult, toState: (value: unknown) => State): Observation {
    this.#checkLimits();
    return result.status === 'returned' ? toState(result.value) : this.#noted('read', result);
  }

  #failureOf(step: StepName, result: StepResult): StepFailure | undefined {
    this.#checkLimits();
    return result.status === 'returned' ? undefined : this.#noted(step, result);
  }

  /** The subject may have swallowed the error with which the disk refused to go on. */
  #checkLimits(): void {
    if (this.disk.refusal) throw this.disk.refusal;
  }

  #noted(step: StepName, result: Exclude<StepResult, { status: 'returned' }>): StepFailure {
    const failure = stepFailureOf(step, result, this.#traits);
    this.#results ??= new Map();
    this.#results.set(failure, result);
    if (result.status !== 'threw') this.#isOver = true;
    return failure;
  }
}

export function stepFailureOf(
  step: StepName,
  result: Exclude<StepResult, { status: 'returned' }>,
  { dir }: Traits,
): StepFailure {
  if (result.status === 'hung')
    return { step, hung: true, text: `${step} ${result.spin ? 'spins for ever' : 'hangs'}` };
  const { error } = result;
  const isError = typeof error === 'object' && error !== null && 'message' in error;
  const message = isError ? `${(error as Error).name ?? 'Error'}: ${String(error.message)}` : inspect(error);
  const relative = dir ? message.replaceAll(`${dir}/`, '') : message;
  const how = result.status === 'threw' ? 'threw' : 'ended the process with';
  return { step, hung: false, text: `${step} ${how} ${relative.slice(0, LONGEST_MESSAGE)}` };
}

/** Runs `work` in a boot, and stops that whatever happens. */
export async function withBoot<Result>(
  machine: Machine,
  settings: BootSettings,
  work: (boot: RunningBoot) => Promise<Result>,
): Promise<Result> {
  const boot = new RunningBoot(machine, settings);
  try {
    return await work(boot);
  } finally {
    boot.stop();
  }
}

/** The disk of the boot that follows the one which wrote `earlier`. It starts from `base`: by default, all that was left. */
export function diskAfter(earlier: Disk, bootNumber: number, base: View = earlier): Disk {
  const disk = new Disk(base, bootNumber);
  disk.startsAfter = timeAfter(earlier);
  return disk;
}

/** No time on this disk is later. */
export function timeAfter(disk: Disk): number {
  const latest = Math.max(disk.startsAfter, disk.log.effects.at(-1)?.time ?? 0);
  return Math.ceil(latest / TIME_STEP) * TIME_STEP;
}
