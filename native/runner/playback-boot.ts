import { serialize } from 'node:v8';
import type { Caveats } from '../../base/caveats.ts';
import { present } from '../../base/invariant.ts';
import type { Disk } from '../../faults/disk/disk.ts';
import type { Effect } from '../../faults/disk/effects.ts';
import type { View } from '../../faults/disk/view.ts';
import type { Batch, Boot, StepResult } from '../../faults/machine.ts';
import type { NativeHost } from './host.ts';
import type { Injection } from './launch.ts';
import { record, type RecordedCall, type Recording } from './recording.ts';
import type { RunnerStep } from './protocol.ts';
import { applyInTurn } from './steps.ts';

const MOST_TRIES = 3;
const MOST_RECORDINGS = 256;

const OUT_OF_REACH =
  'strace picks a call by its number within a thread, so enospc and eio could not be injected into every call.';

const ENDED: StepResult = { status: 'died', error: new Error('The process was stopped') };

/** The recordings of first boots, with and without an injected error. Each costs a new child. */
export class RecordingCache {
  readonly caveats: Caveats;
  readonly #host: NativeHost;
  readonly #known = new WeakMap<View, Map<string, Recording | undefined>>();

  constructor(host: NativeHost, caveats: Caveats) {
    this.#host = host;
    this.caveats = caveats;
  }

  /** Tries a few times for one that `fits`, since the calls of a real program vary. */
  async get(
    base: View,
    steps: readonly RunnerStep[],
    injection?: Injection,
    fits: (recording: Recording) => boolean = () => true,
  ): Promise<Recording | undefined> {
    const known = this.#known.get(base) ?? new Map<string, Recording | undefined>();
    this.#known.set(base, known);
    const key = serialize([steps, injection]).toString('latin1');
    if (known.has(key)) return known.get(key);
    if (known.size >= MOST_RECORDINGS) known.clear();
    let found: Recording | undefined;
    for (let tries = 0; !found && tries < MOST_TRIES; tries++) {
      const recording = await record(this.#host, base, steps, injection);
      if (fits(recording)) found = recording;
    }
    known.set(key, found);
    return found;
  }
}

/**
 * A first boot into which the search may inject an I/O error. strace must be told of that before it starts, so the boot
 * plays back a recording with no fault, and changes over to one with the error at the call that the search picks.
 */
export class PlaybackBoot implements Boot {
  readonly #recordings: RecordingCache;
  readonly #disk: Disk;
  readonly #steps: readonly RunnerStep[];
  #playing: Recording | undefined;
  #isStruck = false;
  #step = 0;
  #call = 0;

  constructor(recordings: RecordingCache, disk: Disk, operations: readonly unknown[]) {
    this.#recordings = recordings;
    this.#disk = disk;
    const applies = operations.map((operation): RunnerStep => ({ name: 'apply', operation }));
    this.#steps = [{ name: 'open' }, ...applies, { name: 'close', waitsForTimers: true }];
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
    this.#playing ??= present(
      await this.#recordings.get(this.#disk.base, this.#steps),
      'any recording with no fault fits',
    );
    // After errors the caller may give up before the recording did.
    if (this.#steps[this.#step]?.name !== name || !this.#playing.steps[this.#step]) return ENDED;
    for (; this.#call < this.#currentStep().end; this.#call++) {
      const effect = await this.#nextEffect(this.#playing);
      this.#disk.log.add(effect);
      this.#disk.afterEffect?.(effect);
    }
    const { result } = this.#currentStep();
    this.#step++;
    return result;
  }

  #currentStep(): Recording['steps'][number] {
    return present(this.#playing?.steps[this.#step], 'a recording is joined within a step that it has');
  }

  async #nextEffect(playing: Recording): Promise<Effect> {
    const { effect, attempt, aim } = callAt(playing, this.#call);
    if (!attempt) return effect;
    const failure = this.#disk.injector?.({ ...attempt, reach: aim ? 'error' : 'none' });
    if (failure?.type === 'dropped' && effect.type === 'flush') return { ...effect, outcome: 'dropped' };
    if (this.#isStruck) return effect;
    if (!aim) this.#recordings.caveats.add('native-unreachable-call', OUT_OF_REACH);
    if (!aim || failure?.type !== 'error') return effect;

    this.#isStruck = true;
    const fits = (other: Recording): boolean => this.#joins(playing, other);
    const struck = await this.#recordings.get(this.#disk.base, this.#steps, { ...aim, code: failure.code }, fits);
    if (!struck) {
      this.#recordings.caveats.add('native-unreachable-call', OUT_OF_REACH);
      return effect;
    }
    // The two have made the same calls so far, but perhaps with other temporary names and bytes.
    const twins = new Map(
      playing.calls.slice(0, this.#call).map((call, at) => [call.effect, callAt(struck, at).effect]),
    );
    this.#disk.log.rewrite((logged) => twins.get(logged) ?? logged);
    this.#playing = struck;
    return callAt(struck, this.#call).effect;
  }

  /** Whether the other recording is alike up to this call, and fails there. */
  #joins(playing: Recording, other: Recording): boolean {
    const shape = ({ calls, steps }: Recording): string =>
      [
        ...calls.slice(0, this.#call).map(({ effect }) => shapeOf(effect)),
        ...steps.slice(0, this.#step).map(({ end }) => end),
      ].join();
    const effect = other.calls[this.#call]?.effect;
    const failsHere = effect && shapeOf(effect) === 'failure' && this.#call < (other.steps[this.#step]?.end ?? 0);
    return failsHere === true && shape(playing) === shape(other);
  }
}

function callAt({ calls }: Recording, at: number): RecordedCall {
  return present(calls[at], 'a step ends within its recording');
}

function shapeOf(effect: Effect): string {
  const fails = effect.type === 'refusal' || (effect.type === 'flush' && effect.outcome === 'failed');
  return fails ? 'failure' : `${effect.call} ${effect.inode?.id}`;
}
