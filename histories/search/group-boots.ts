import type { Executor } from '../execute/executor.ts';
import type { Trace } from '../execute/trace.ts';
import type { ChoicePath } from './choice-path.ts';
import { BOOTS_WITHIN_REACH, type FirstBoot, type FirstBoots } from './first-boots.ts';
import { Interleavings } from './interleavings.ts';
import { staggered, type Partition } from './partition.ts';
import { SeenPrefixes } from './prefixes.ts';

/** The first boots of several processes. Each run tells which others matter, so every share makes them all. */
export class GroupBoots implements FirstBoots {
  readonly #executor: Executor;
  readonly #partition: Partition;
  readonly #interleavings: Interleavings;
  readonly #prefixes = new SeenPrefixes();
  #ordinal = 0;

  constructor(executor: Executor, partition: Partition, random: () => number) {
    this.#executor = executor;
    this.#partition = partition;
    this.#interleavings = new Interleavings(executor.model, random);
  }

  get isDone(): boolean {
    return this.#interleavings.isDone;
  }

  get isHopeless(): boolean {
    return this.#interleavings.isHopeless(BOOTS_WITHIN_REACH);
  }

  get visits(): number {
    return this.#interleavings.visits;
  }

  get path(): ChoicePath {
    return this.#interleavings.path;
  }

  get switches(): number {
    return this.#interleavings.switches;
  }

  finish(trace: Trace): FirstBoot {
    const executor = this.#executor;
    const cuts = this.#prefixes.unseen(
      trace,
      this.#interleavings.finish(trace, () => executor.cutsOf(trace)),
    );
    const ordinal = this.#ordinal;
    if (ordinal === 0 || cuts.length > 0) this.#ordinal++;
    const isOwn = ordinal === 0 || this.#partition.owns(executor.workload.number + staggered(ordinal));
    return { cuts: isOwn ? cuts : [], rank: [ordinal] };
  }
}
