/**
 * One history, written down: every decision that a chooser made in it. Replay files hold schedules as they are, and
 * choices are known only by their place in a list. So a new kind of choice needs a list of its own.
 */
import type { IoFault } from './io/io-faults.ts';

/** A place in a boot that stays put when other operations are taken away. */
export interface Position {
  /** The id of the operation that began last, or -1 before the first. */
  readonly operation: number;
  /** How many events, or for a fault how many fallible calls, have passed since. */
  readonly offset: number;
}

/**
 * How a boot ends. With `none` it closes cleanly, and with `term` it ends after a signal. With `corrupt` it stops
 * between operations, and a byte changes.
 */
export interface Ending extends Position {
  readonly crash: 'power' | 'kill' | 'term' | 'corrupt' | 'none';
  /** Seconds until the next start, if not the default. */
  readonly downtime?: number | undefined;
}

/** Whether the process ended by itself, at the end of its trace. */
export function isExit(crash: Ending['crash']): boolean {
  return crash === 'none' || crash === 'term';
}

export const DEFAULT_DOWNTIME = 60;

/** A schedule leaves the default out. */
export function writtenDowntime(seconds: number): Ending['downtime'] {
  return seconds === DEFAULT_DOWNTIME ? undefined : seconds;
}

export const CHOICE_LISTS = ['survivors', 'order', 'space', 'switch', 'turn', 'signal', 'pid'] as const;

export type ChoiceList = (typeof CHOICE_LISTS)[number];

/** The decisions of one boot. What is left out is the mildest. */
export type BootSchedule = { readonly [List in ChoiceList]?: readonly number[] | undefined } & {
  /** The id of the last operation to apply, or -1 for none. */
  readonly until?: number | undefined;
  readonly fault?: (IoFault & Position) | undefined;
  readonly ending?: (Ending & { readonly continues: boolean }) | undefined;
};

export type Schedule = readonly BootSchedule[];
