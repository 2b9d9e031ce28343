import type { Awaitable } from '../../faults/machine.ts';
import type { Cut, Trace } from '../execute/trace.ts';
import type { ChoicePath } from './choice-path.ts';

/** A first boot costs far more than a recovery. */
export const BOOTS_WITHIN_REACH: number = 2 ** 16;

/** What is left to search of a first boot that has run. */
export interface FirstBoot {
  /** Those that no earlier boot had. Of the plain boot all, which the shares split. Of any other, this share's. */
  readonly cuts: readonly Cut[];
  /** Orders the first boots of a workload, the simplest first. It is the same in every share. */
  readonly rank: readonly number[];
  /** The same boot, in which effects may have their call stacks. */
  readonly withStacks?: Trace;
}

/** The order in which a workload's first boots are tried. The plain one comes first. */
export interface FirstBoots {
  readonly isDone: boolean;
  /** Whether there are far more than can be run. */
  readonly isHopeless: boolean;
  readonly visits: number;
  /** The path to run next. */
  readonly path: ChoicePath;
  /** With several processes: every interleaving with this many switches has run, or -1. */
  readonly switches?: number;
  /** Call when `path` has run. */
  finish(trace: Trace): Awaitable<FirstBoot>;
}
