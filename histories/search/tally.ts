import type { FaultClass } from '../../faults/fault-classes.ts';
import { Suspects, type Suspect } from './suspects.ts';

export type StopReason = 'budget' | 'states' | 'recoveries' | 'findings' | 'interrupt' | 'random';

/** What a search, or a share of one, came to. It is plain data, so that it can cross threads. */
export interface Tally {
  workloads: number;
  operations: number;
  states: number;
  recoveries: number;
  failing: number;
  /** In how many states each class played a part. */
  injected: Partial<Record<FaultClass, number>>;
  /** Why the search is not exhaustive, if it was cut short. */
  stopped: StopReason | undefined;
  /** See `Coverage`. Nothing when all cuts without an I/O fault were finished. */
  departures: number | undefined;
  suspects: Suspect[];
  warnings: string[];
  wrote: boolean;
}

export function emptyTally(): Tally {
  const counts = { workloads: 0, operations: 0, states: 0, recoveries: 0, failing: 0 };
  return {
    ...counts,
    injected: {},
    stopped: undefined,
    departures: undefined,
    suspects: [],
    warnings: [],
    wrote: false,
  };
}

/** Joins the shares of one search. */
export function joinTallies(tallies: readonly Tally[]): Tally {
  const total = emptyTally();
  const suspects = new Suspects();
  for (const tally of tallies) {
    for (const key of ['workloads', 'operations', 'states', 'recoveries', 'failing'] as const) total[key] += tally[key];
    for (const [fault, count] of Object.entries(tally.injected) as [FaultClass, number][]) {
      total.injected[fault] = (total.injected[fault] ?? 0) + count;
    }
    total.stopped ??= tally.stopped;
    if (tally.departures !== undefined) total.departures = Math.min(total.departures ?? Infinity, tally.departures);
    total.warnings = [...new Set([...total.warnings, ...tally.warnings])];
    total.wrote ||= tally.wrote;
    for (const suspect of tally.suspects) suspects.add(suspect);
  }
  return { ...total, suspects: suspects.list() };
}
