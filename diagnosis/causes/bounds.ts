import type { Effect, WriteEffect } from '../../faults/disk/effects.ts';
import type { Failure } from '../../histories/execute/verdict.ts';
import type { Lab, Point } from '../experiments/lab.ts';
import type { WatchedRecovery } from '../experiments/watch-recovery.ts';

/** Where a window lies: a stretch of calls in which a crash leaves what recovery cannot put right. */
export interface Bounds {
  /** The first point that fails, and the call that leads to it. */
  readonly point: Point;
  readonly opener: Effect;
  /** What is left of the opener, if it does harm only when torn. */
  readonly torn?: WriteEffect | undefined;
  /** The effects on the disk at that point. */
  readonly left: readonly Effect[];
  /** The first point that passes again. */
  readonly end?: Point | undefined;
}

export interface Window extends Bounds {
  readonly lab: Lab;
  readonly closer: Effect | undefined;
  /** Whether the closer belongs to the same work as the opener, and is not some later change that happens to hide the harm. */
  readonly isOneStep: boolean;
  /** Whether the write that was to follow the opener failed, as on a disk that has stayed full. */
  readonly isCutOff: boolean;
  /** The changes after the opener, up to and with the closer. */
  readonly inside: readonly Effect[];
  readonly failure: Failure;
  readonly recovery: WatchedRecovery;
  /** Says where the window lies. */
  readonly told: string;
}
