/**
 * Several processes on one disk. Only one runs at a time, for one turn: a filesystem call, and the subject's code up to
 * the next one. A machine runs the whole life of such a group, asks before each turn whose it is, and tells afterwards
 * what the turn touched.
 */

export const MOST_PROCESSES = 8;

export type LifeStep = 'open' | 'apply' | 'close';

/** What can happen next. Processes are counted from 0. */
export interface Move {
  readonly process: number;
  readonly kills: boolean;
}

/** A call that left no effect to tell of it. */
export interface QuietCall {
  readonly call: string;
  /** Relative to `dir`. */
  readonly path: string;
  readonly error: string | undefined;
  readonly site: string | undefined;
}

export interface Turn extends Move {
  /** What the chooser was offered. The first is the plain move. */
  readonly options: readonly Move[];
  /** What it depends on, as keys of footprints.ts. */
  readonly reads: readonly string[];
  /** What it changed, apart from its effects on the disk. */
  readonly writes: readonly string[];
  /** The step that it began, if it did. */
  readonly begins: LifeStep | undefined;
  /** For how many milliseconds the process had slept. */
  readonly slept: number;
  /** Only where sites are recorded. */
  readonly call: QuietCall | undefined;
  /** Whether it only repeated a call, with nothing changed since the last time. */
  readonly polls: boolean;
}

export function processFor(index: number, processes: number): number {
  return index % processes;
}
