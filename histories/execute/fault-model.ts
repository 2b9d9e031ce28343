import type { Choose } from '../../faults/choose.ts';
import { CorruptView } from '../../faults/crash/corrupt-view.ts';
import { forked, type CrashView } from '../../faults/crash/crash-view.ts';
import { KillView } from '../../faults/crash/kill-view.ts';
import { PowerView } from '../../faults/crash/power-view.ts';
import { isAimed, type AimedFault, type FaultClass } from '../../faults/fault-classes.ts';
import { rulesOf, type Profile, type Rules } from '../../faults/profiles.ts';
import type { Crash } from './trace.ts';

export interface FaultSettings {
  readonly faults: readonly AimedFault[];
  readonly profile: Profile;
  /** Crashes in one history. */
  readonly depth: number;
  readonly seed: number;
}

/** What may go wrong in the histories of one search. */
export class FaultModel implements FaultSettings {
  readonly faults: readonly AimedFault[];
  readonly profile: Profile;
  readonly depth: number;
  readonly seed: number;
  readonly rules: Rules;
  /** Each requested class once. */
  readonly classes: readonly FaultClass[];

  constructor({ faults, profile, depth, seed }: FaultSettings) {
    this.faults = faults;
    this.profile = profile;
    this.depth = depth;
    this.seed = seed;
    this.rules = rulesOf(profile);
    this.classes = [...new Set(faults.map(({ fault }) => fault))];
  }

  with(changes: Partial<FaultSettings>): FaultModel {
    const { faults, profile, depth, seed } = this;
    return new FaultModel({ faults, profile, depth, seed, ...changes });
  }

  hasAny(classes: readonly FaultClass[]): boolean {
    return classes.some((fault) => this.classes.includes(fault));
  }

  /** Whether one of the classes was asked for with no aim. */
  hasAnyUnaimed(classes: readonly FaultClass[]): boolean {
    return this.faults.some((aim) => classes.includes(aim.fault) && !isAimed(aim));
  }

  /** The disk after a crash. It decides what survived only as it is asked. */
  viewAfter({ trace, cut }: Crash, choose: Choose): CrashView {
    const base = forked(trace.disk.base, choose);
    if (cut.crash === 'power') return new PowerView(base, trace.disk.log, cut.effects, this.rules, choose);
    const view = new KillView(base, trace.disk.log, cut.effects, choose);
    return cut.crash === 'corrupt' ? new CorruptView(view, this.seed, choose) : view;
  }
}
