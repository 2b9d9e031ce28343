import type { Choose } from '../../faults/choose.ts';
import { CorruptView } from '../../faults/crash/corrupt-view.ts';
import { forked, type CrashView } from '../../faults/crash/crash-view.ts';
import { KillView } from '../../faults/crash/kill-view.ts';
import { PidView } from '../../faults/crash/pid-view.ts';
import { PowerView } from '../../faults/crash/power-view.ts';
import type { View } from '../../faults/disk/view.ts';
import {
  CRASHES,
  IO_ERRORS,
  isAimed,
  isReading,
  type AimedFault,
  type FaultClass,
} from '../../faults/fault-classes.ts';
import { FaultMenu } from '../../faults/io/fault-menu.ts';
import { rulesOf, type Profile, type Rules } from '../../faults/profiles.ts';
import { DEFAULT_DOWNTIME } from '../../faults/schedule.ts';
import type { Crash, Trace } from './trace.ts';

/** Narrows a search to some of a model's histories. Each of them replays under the whole model. */
export interface Focus {
  /** If given, only histories that go on after their first crash, and in which the nth boot ends by the nth of these. */
  readonly crashes?: readonly FaultClass[];
  /** The most operations that a boot applies after a recovery. */
  readonly laterOperations?: number;
  /** Whether no signal comes, and only the calls of overlapping operations change their order. */
  readonly isPlainOrder?: boolean;
  /** Whether a first boot departs from the plain one only by an I/O fault or a signal. */
  readonly hasOnlyFaults?: boolean;
}

export interface FaultSettings {
  readonly faults: readonly AimedFault[];
  readonly profile: Profile;
  /** Crashes in one history. */
  readonly depth: number;
  readonly seed: number;
  /** Seconds from the end of a boot to the next start. Each is tried. */
  readonly downtimes?: readonly number[] | undefined;
  readonly focus?: Focus;
}

/** What may go wrong in the histories of one search. */
export class FaultModel implements FaultSettings {
  readonly faults: readonly AimedFault[];
  readonly profile: Profile;
  readonly depth: number;
  readonly seed: number;
  readonly downtimes: readonly number[];
  readonly focus: Focus;
  readonly rules: Rules;
  readonly menu: FaultMenu;
  /** Each requested class once. */
  readonly classes: readonly FaultClass[];

  constructor({ faults, profile, depth, seed, downtimes = [DEFAULT_DOWNTIME], focus = {} }: FaultSettings) {
    this.focus = focus;
    this.downtimes = downtimes;
    this.faults = faults;
    this.profile = profile;
    this.depth = depth;
    this.seed = seed;
    this.rules = rulesOf(profile);
    this.menu = new FaultMenu(faults, this.rules);
    this.classes = [...new Set(faults.map(({ fault }) => fault))];
  }

  with(changes: Partial<FaultSettings>): FaultModel {
    const { faults, profile, depth, seed, downtimes, focus } = this;
    return new FaultModel({ faults, profile, depth, seed, downtimes, focus, ...changes });
  }

  hasAny(classes: readonly FaultClass[]): boolean {
    return classes.some((fault) => this.classes.includes(fault));
  }

  /** Whether one of the classes was asked for with no aim. */
  hasAnyUnaimed(classes: readonly FaultClass[]): boolean {
    return this.faults.some((aim) => classes.includes(aim.fault) && !isAimed(aim));
  }

  get failsReads(): boolean {
    return this.faults.some(({ fault, call, nth }) => fault === 'eio' && (call ? isReading(call) : nth === undefined));
  }

  /** Whether an I/O error may strike the start after a clean exit, which no crash at the end of the boot stands for. */
  get failsAfterExit(): boolean {
    const isAnyError = this.faults.some(({ fault, nth }) => IO_ERRORS.includes(fault) && nth === undefined);
    return isAnyError && !this.hasAnyUnaimed(CRASHES);
  }

  /** With a clean end for every boot, also where a crash stands for it. */
  withCleanEnds(): FaultModel {
    return this.with({ faults: [...this.faults, { fault: 'none' }] });
  }

  /** The disk after a crash. It decides what survived only as it is asked. */
  viewAfter({ trace, cut }: Crash, choose: Choose): CrashView {
    const base = baseAfter(trace, choose);
    if (cut.crash === 'power') return new PowerView(base, trace.disk.log, cut.effects, this.rules, choose);
    const view = new KillView(base, trace.disk.log, cut.effects, choose);
    return cut.crash === 'corrupt' ? new CorruptView(view, this.seed, choose) : view;
  }
}

/** What a boot started from, for the boots after it. Only a pid that the subject has seen can matter to it again. */
export function baseAfter({ disk }: Trace, choose: Choose): View {
  const base = forked(disk.base, choose);
  return disk.hasShownPid ? new PidView(base, choose) : base;
}
