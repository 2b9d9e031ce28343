import { serialize } from 'node:v8';
import type { Caveats } from '../../base/caveats.ts';
import type { Disk } from '../../faults/disk/disk.ts';
import type { Effect } from '../../faults/disk/effects.ts';
import type { View } from '../../faults/disk/view.ts';
import type { Batch, Boot, StepResult } from '../../faults/machine.ts';
import type { Host } from './host.ts';
import type { Injection } from './launch.ts';
import { perform, type Performance } from './performance.ts';
import type { Step } from './protocol.ts';
import { applyInTurn } from './steps.ts';

const MOST_TRIES = 3;
const MOST_PERFORMANCES = 256;

const OUT_OF_REACH =
  'strace picks a call by its number within a thread, so enospc and eio could not be injected into every call.';

const ENDED: StepResult = { status: 'died', error: new Error('The process was stopped') };

/** The performances of first boots, with and without an injected error. Each costs a new child. */
export class Repertoire {
  readonly caveats: Caveats;
  readonly #host: Host;
  readonly #known = new WeakMap<View, Map<string, Performance | undefined>>();

  constructor(host: Host, caveats: Caveats) {
    this.#host = host;
    this.caveats = caveats;
  }

  /** Tries a few times for one that `fits`, since the calls of a real program vary. */
  async get(
    base: View,
    steps: readonly Step[],
    injection?: Injection,
    fits: (performance: Performance) => boolean = () => true,
  ): Promise<Performance | undefined> {
    const known = this.#known.get(base) ?? new Map<string, Performance | undefined>();
    this.#known.set(base, known);
    const key = serialize([steps, injection]).toString('latin1');
    if (known.has(key)) return known.get(key);
    if (known.size >= MOST_PERFORMANCES) known.clear();
    let found: Performance | undefined;
    for (let tries = 0; !found && tries < MOST_TRIES; tries++) {
      const performance = await perform(this.#host, base, steps, injection);
      if (fits(performance)) found = performance;
    }
    known.set(key, found);
    return found;
  }
}

/**
 * A first boot into which the search may inject an I/O error. strace must be told of that before it starts, so the boot
 * plays back a performance with no fault, and changes over to one with the error at the call that the search picks.
 */
export class PlayedBoot implements Boot {
  readonly #repertoire: Repertoire;
  readonly #disk: Disk;
  readonly #steps: readonly Step[];
  #playing: Performance | undefined;
  #isStruck = false;
  #step = 0;
  #deed = 0;

  constructor(repertoire: Repertoire, disk: Disk, operations: readonly unknown[]) {
    this.#repertoire = repertoire;
    this.#disk = disk;
    const applies = operations.map((operation): Step => ({ name: 'apply', operation }));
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

  async #play(name: Step['name']): Promise<StepResult> {
    this.#playing ??= (await this.#repertoire.get(this.#disk.base, this.#steps))!;
    // After errors the caller may give up before the performance did.
    if (this.#steps[this.#step]?.name !== name || !this.#playing.steps[this.#step]) return ENDED;
    for (; this.#deed < this.#playing.steps[this.#step]!.end; this.#deed++) {
      const effect = await this.#nextEffect(this.#playing);
      this.#disk.log.add(effect);
      this.#disk.afterEffect?.(effect);
    }
    return this.#playing.steps[this.#step++]!.result;
  }

  async #nextEffect(playing: Performance): Promise<Effect> {
    const { effect, attempt, aim } = playing.deeds[this.#deed]!;
    if (!attempt) return effect;
    const failure = this.#disk.injector?.({ ...attempt, reach: aim ? 'error' : 'none' });
    if (failure?.type === 'dropped' && effect.type === 'flush') return { ...effect, outcome: 'dropped' };
    if (this.#isStruck) return effect;
    if (!aim) this.#repertoire.caveats.add('native-unreachable-call', OUT_OF_REACH);
    if (!aim || failure?.type !== 'error') return effect;

    this.#isStruck = true;
    const fits = (other: Performance): boolean => this.#joins(playing, other);
    const struck = await this.#repertoire.get(this.#disk.base, this.#steps, { ...aim, code: failure.code }, fits);
    if (!struck) {
      this.#repertoire.caveats.add('native-unreachable-call', OUT_OF_REACH);
      return effect;
    }
    // The two have made the same calls so far, but perhaps with other temporary names and bytes.
    const twins = new Map(
      playing.deeds.slice(0, this.#deed).map((deed, at) => [deed.effect, struck.deeds[at]!.effect]),
    );
    this.#disk.log.rewrite((logged) => twins.get(logged) ?? logged);
    this.#playing = struck;
    return struck.deeds[this.#deed]!.effect;
  }

  /** Whether the other performance is alike up to this deed, and fails there. */
  #joins(playing: Performance, other: Performance): boolean {
    const shape = ({ deeds, steps }: Performance): string =>
      [
        ...deeds.slice(0, this.#deed).map(({ effect }) => shapeOf(effect)),
        ...steps.slice(0, this.#step).map(({ end }) => end),
      ].join();
    const effect = other.deeds[this.#deed]?.effect;
    const failsHere = effect && shapeOf(effect) === 'failure' && this.#deed < (other.steps[this.#step]?.end ?? 0);
    return failsHere === true && shape(playing) === shape(other);
  }
}

function shapeOf(effect: Effect): string {
  const fails = effect.type === 'refusal' || (effect.type === 'flush' && effect.outcome === 'failed');
  return fails ? 'failure' : `${effect.call} ${effect.inode?.id}`;
}
