/**
 * A first boot into which the search may inject an I/O fault. A real program must be prepared for that before it makes
 * the call. So the boot plays back a recording with no fault, and at the call that the search picks it changes over to
 * one in which that call failed.
 */
import { present } from '../../../base/invariant.ts';
import type { Disk } from '../../../faults/disk/disk.ts';
import type { Effect } from '../../../faults/disk/effects.ts';
import type { FallibleCall, IoFault } from '../../../faults/disk/injector.ts';
import type { Batch, Boot, StepResult } from '../../../faults/machine.ts';
import { handOn, offer } from '../hand-on.ts';
import type { RunnerStep } from '../protocol.ts';
import { applyInTurn } from '../apply-in-turn.ts';
import { roomFor } from './full-disk.ts';
import { isSingleError, type AimedIoFault, type RecordingCache } from './recording-cache.ts';
import type { AddressedEffect, Recording, RecordingPlan } from './recording.ts';

const OUT_OF_REACH = 'Under strace, enospc and eio could not be injected into every call.';
const NO_FULL_DISK = 'Short writes, and a disk that stays full, did not run: this system allows no user namespace.';
const NO_REVERT =
  'Under strace, a failed flush leaves the new bytes in the page cache. What the subject does if they are gone was not tried.';

const ENDED: StepResult = { status: 'died', error: new Error('The process was stopped') };

export class PlaybackBoot implements Boot {
  readonly #recordings: RecordingCache;
  readonly #disk: Disk;
  readonly #plan: RecordingPlan;
  #playing: Recording | undefined;
  #canFill = false;
  #isStruck = false;
  #step = 0;
  #effect = 0;

  constructor(recordings: RecordingCache, disk: Disk, operations: readonly unknown[], stacks: boolean) {
    this.#recordings = recordings;
    this.#disk = disk;
    recordings.host.injectsErrors = true;
    const applies = operations.map((operation): RunnerStep => ({ name: 'apply', operation }));
    this.#plan = {
      base: disk.base,
      steps: [{ name: 'open' }, ...applies, { name: 'close', waitsForTimers: true }],
      stacks,
    };
  }

  setup(): Promise<StepResult> {
    return this.#play('setup');
  }

  open(): Promise<StepResult> {
    return this.#play('open');
  }

  read(): Promise<StepResult> {
    return this.#play('read');
  }

  apply(batch: Batch): Promise<void> {
    return applyInTurn(batch, () => this.#play('apply'));
  }

  close(): Promise<StepResult> {
    return this.#play('close');
  }

  stop(): void {}

  async #play(name: RunnerStep['name']): Promise<StepResult> {
    this.#canFill = await this.#recordings.canFill();
    this.#playing ??= present(await this.#recordings.faultFree(this.#plan), 'any recording with no fault fits');
    // After errors the caller may give up before the recording did.
    if (this.#plan.steps[this.#step]?.name !== name || !this.#playing.steps[this.#step]) return ENDED;
    for (; this.#effect < this.#currentStep().end; this.#effect++) await this.#playEffect(this.#playing);
    const { result } = this.#currentStep();
    this.#step++;
    return result;
  }

  #currentStep(): Recording['steps'][number] {
    return present(this.#playing?.steps[this.#step], 'a recording is joined within a step that it has');
  }

  async #playEffect(playing: Recording): Promise<void> {
    const { effect, attempt, address } = effectAt(playing, this.#effect);
    // The real disk has decided all that follows the fault.
    if (!attempt || this.#isStruck) return handOn(this.#disk, effect);
    const offered: IoFault[] = [];
    const failure = offer(this.#disk, effect, attempt, (fault) => {
      offered.push(fault);
      return this.#reaches(fault, attempt, address !== undefined, offered);
    });
    if (!failure?.picked || !address) return handOn(this.#disk, effect, failure);

    this.#isStruck = true;
    const { caveats } = this.#recordings.host;
    const aimed = { fault: failure.picked, attempt, address };
    const struck = await this.#recordings.struck(this.#plan, aimed, (other) => this.#joins(playing, other, aimed));
    if (!struck || struck.isCutShort) caveats.add('native-unreachable-call', OUT_OF_REACH);
    if (!struck) return handOn(this.#disk, effect);
    if (struck.rereads && offered.some(({ reverts }) => reverts)) caveats.add('native-unreachable-call', NO_REVERT);
    // The two have made the same calls so far, but perhaps with other temporary names and bytes.
    const twins = new Map(
      playing.effects.slice(0, this.#effect).map((it, at) => [it.effect, effectAt(struck, at).effect]),
    );
    this.#disk.log.rewrite((logged) => twins.get(logged) ?? logged);
    this.#playing = struck;
    handOn(this.#disk, effectAt(struck, this.#effect).effect);
  }

  /** Whether the fault can be brought about. If a real system could have it and this one cannot, a caveat says so. */
  #reaches(fault: IoFault, attempt: FallibleCall, hasAddress: boolean, offered: readonly IoFault[]): boolean {
    const { caveats } = this.#recordings.host;
    const fillsDisk = fault.fault === 'enospc' && !isSingleError(fault);
    if (fillsDisk && roomFor(attempt, fault.written) === undefined) return false;
    if (fault.reverts) {
      if (!offered.some((other) => other.fault === 'eio' && !other.reverts))
        caveats.add('native-unreachable-call', NO_REVERT);
      return false;
    }
    if (!hasAddress || fault.lasts === 'moment') caveats.add('native-unreachable-call', OUT_OF_REACH);
    else if (fillsDisk && !this.#canFill) caveats.add('native-plain-errors', NO_FULL_DISK);
    else return true;
    return false;
  }

  /** Whether the other recording is alike up to this effect, and has the fault there. */
  #joins(playing: Recording, other: Recording, { fault }: AimedIoFault): boolean {
    const shape = ({ effects, steps }: Recording): string =>
      [
        ...effects.slice(0, this.#effect).map(({ effect }) => shapeOf(effect)),
        ...steps.slice(0, this.#step).map(({ end }) => end),
      ].join();
    const effect = other.effects[this.#effect]?.effect;
    if (!effect || this.#effect >= (other.steps[this.#step]?.end ?? 0)) return false;
    const isStruck =
      fault.written === undefined
        ? shapeOf(effect) === 'failure'
        : effect.type === 'write' && effect.bytes.length === fault.written;
    return isStruck && shape(playing) === shape(other);
  }
}

function effectAt({ effects }: Recording, at: number): AddressedEffect {
  return present(effects[at], 'a step ends within its recording');
}

function shapeOf(effect: Effect): string {
  const fails = effect.type === 'refusal' || (effect.type === 'flush' && effect.outcome === 'failed');
  return fails ? 'failure' : `${effect.call} ${effect.inode?.id}`;
}
