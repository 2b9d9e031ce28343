/** What a search did, and what it had to assume. Each counter means what its name says, and only ever counts up. */
import { Caveats, type Caveat } from '../../base/caveats.ts';
import type { FaultClass } from '../../faults/fault-classes.ts';
import { faultsOf } from '../execute/trace.ts';
import type { Verdict } from '../execute/verdict.ts';

/** Where the shares of a search stopped for different reasons, the first of these is the whole's. */
const STOP_REASONS = ['interrupt', 'findings', 'budget', 'states', 'recoveries', 'random'] as const;

export type StopReason = (typeof STOP_REASONS)[number];

/** The orders of several processes that were run. */
export interface InterleavingsCovered {
  readonly count: number;
  /** Every order with this many switches was covered, or -1. If `isComplete`, none has more. */
  readonly switches: number;
  readonly isComplete: boolean;
}

/** The cuts of the boots with no I/O fault, in the plain order. */
export interface CutsCovered {
  /** Those at which some state was visited. */
  readonly visited: number;
  readonly total: number;
}

/** The histories with two crashes that were tried although nobody asked. No other counter includes them. */
export interface SecondCrashes {
  readonly states: number;
  readonly recoveries: number;
  readonly failing: number;
}

/** A coverage as plain data, which can go to another process or into a shard's report. */
export interface CoverageData {
  readonly workloads: number;
  readonly operations: number;
  readonly states: number;
  readonly recoveries: number;
  readonly failing: number;
  /** In how many states each class played a part. */
  readonly injected: Readonly<Partial<Record<FaultClass, number>>>;
  /** Why the search is not exhaustive, if it was cut short. */
  readonly stopped?: StopReason | undefined;
  /** Every unfinished cut with no I/O fault was covered within this many deviations, or -1. Nothing if there is none. */
  readonly deviations?: number | undefined;
  readonly interleavings?: InterleavingsCovered | undefined;
  readonly cuts: CutsCovered;
  readonly secondCrashes?: SecondCrashes | undefined;
  /** Whether some workload wrote to the disk. */
  readonly wrote: boolean;
  /** Whether some operation changed what `read` gives. */
  readonly showsChange: boolean;
  readonly caveats: Iterable<Caveat>;
}

export class Coverage implements CoverageData {
  workloads = 0;
  operations = 0;
  states = 0;
  recoveries = 0;
  failing = 0;
  readonly injected: Partial<Record<FaultClass, number>> = {};
  stopped: StopReason | undefined;
  deviations: number | undefined;
  interleavings: InterleavingsCovered | undefined;
  cuts: CutsCovered = { visited: 0, total: 0 };
  secondCrashes: SecondCrashes | undefined;
  wrote = false;
  showsChange = false;
  /** Although the search was cut short, these classes are known to have nowhere to strike. */
  inapplicable: readonly FaultClass[] = [];
  readonly caveats: Caveats = new Caveats();

  /** The coverage of a search that was done in shares. */
  static joining(shares: readonly CoverageData[]): Coverage {
    const whole = new Coverage();
    for (const share of shares) {
      for (const key of ['workloads', 'operations', 'states', 'recoveries', 'failing'] as const)
        whole[key] += share[key];
      for (const [fault, count] of Object.entries(share.injected)) whole.#inject(fault as FaultClass, count);
      whole.noteDeviations(share.deviations);
      // Each share runs the same first boots, and cuts only its own.
      if (share.interleavings) whole.noteInterleavings(share.interleavings, Math.max);
      whole.noteCuts(share.cuts);
      whole.wrote ||= share.wrote;
      whole.showsChange ||= share.showsChange;
      whole.caveats.addAll(share.caveats);
    }
    if (whole.failing === 0) whole.secondCrashes = joinedSecondCrashes(shares.flatMap((it) => it.secondCrashes ?? []));
    whole.stopped = STOP_REASONS.find((reason) => shares.some(({ stopped }) => stopped === reason));
    return whole;
  }

  /** Counts a history that no earlier one was like. A failure counts as one only if it `isWanted`. */
  count(verdict: Verdict, isWanted: boolean): void {
    if (verdict.type === 'void') return;
    const failure = verdict.type === 'failed' && isWanted ? verdict : undefined;
    this.states++;
    if (failure) this.failing++;
    for (const fault of faultsOf(verdict.crash, failure?.within)) this.#inject(fault, 1);
  }

  noteDeviations(deviations: number | undefined): void {
    if (deviations !== undefined) this.deviations = Math.min(this.deviations ?? Infinity, deviations);
  }

  noteCuts({ visited, total }: CutsCovered): void {
    this.cuts = { visited: this.cuts.visited + visited, total: this.cuts.total + total };
  }

  noteInterleavings(more: InterleavingsCovered, join = (a: number, b: number): number => a + b): void {
    const all = this.interleavings ? [this.interleavings, more] : [more];
    const open = all.filter(({ isComplete }) => !isComplete).map(({ switches }) => switches);
    this.interleavings = {
      count: join(this.interleavings?.count ?? 0, more.count),
      switches: open.length > 0 ? Math.min(...open) : Math.max(...all.map(({ switches }) => switches)),
      isComplete: open.length === 0,
    };
  }

  toData(): CoverageData {
    const { workloads, operations, states, recoveries, failing, injected, stopped, deviations, wrote, showsChange } =
      this;
    const counts = { workloads, operations, states, recoveries, failing, injected };
    return {
      ...counts,
      stopped,
      deviations,
      interleavings: this.interleavings,
      cuts: this.cuts,
      secondCrashes: this.secondCrashes,
      wrote,
      showsChange,
      caveats: [...this.caveats],
    };
  }

  #inject(fault: FaultClass, states: number): void {
    this.injected[fault] = (this.injected[fault] ?? 0) + states;
  }
}

function joinedSecondCrashes(shares: readonly SecondCrashes[]): SecondCrashes | undefined {
  if (shares.length === 0) return undefined;
  const sum = (key: 'states' | 'recoveries' | 'failing'): number => shares.reduce((all, one) => all + one[key], 0);
  return { states: sum('states'), recoveries: sum('recoveries'), failing: sum('failing') };
}
