import type { Choose } from '../../faults/choose.ts';
import { CorruptView } from '../../faults/crash/corrupt-view.ts';
import { forked, type CrashView } from '../../faults/crash/crash-view.ts';
import { KillView } from '../../faults/crash/kill-view.ts';
import { PowerView } from '../../faults/crash/power-view.ts';
import type { Disk } from '../../faults/disk/disk.ts';
import type { FaultClass } from '../../faults/fault-classes.ts';
import type { IoFault } from '../../faults/io/io-faults.ts';
import { Oracle } from '../../model/oracle.ts';
import type { FindingKind } from '../../model/scenario.ts';
import { allowedSequences, type Mark, type Standing } from '../../model/standing.ts';
import type { Observation } from './observation.ts';
import type { BootPlan, Ending, Plan } from './plan.ts';
import type { Trial } from './trial.ts';

/** The I/O fault of a history, and where in its boot's log it struck. */
export interface Strike extends IoFault {
  readonly at: number;
  readonly call: string;
  readonly path: string;
}

/** A mark, and how many effects the log held when it was made. */
export type LoggedMark = Mark & { readonly at: number; readonly error?: string };

/** A boot that has run to its end. Its crashes are cuts in its log, so it never changes again. */
export interface Stage {
  readonly number: number;
  readonly after: Crash | undefined;
  readonly disk: Disk;
  /** Where its effects begin: after a kill the log goes on from the earlier boot's. */
  readonly start: number;
  readonly marks: readonly LoggedMark[];
  /** What the subject owed after each number of marks. */
  readonly standings: readonly Standing[];
  readonly strike: Strike | undefined;
  readonly plan: BootPlan;
  readonly oracles: Map<number, Oracle>;
}

export interface Cut extends Ending {
  /** How many of the log's effects, and of the boot's marks, came before it. */
  readonly effects: number;
  readonly marks: number;
}

export interface Crash {
  readonly stage: Stage;
  readonly cut: Cut;
}

/** A crash state of which some is decided, and the choices that did that. */
export interface Decided {
  readonly view: CrashView;
  readonly survivors: readonly number[];
}

export interface Failure {
  readonly kind: FindingKind;
  /** The last crash before it, and the disk that this left. */
  readonly crash: Crash;
  readonly view: CrashView | Disk;
  /** The boot that went on after that crash, if the failure came in one. */
  readonly within?: Stage;
  /** The operations, by place, that were applied after a good recovery. */
  readonly followUp?: readonly number[];
  readonly observation: Observation;
  readonly oracle: Oracle;
  readonly lastBoot: BootPlan;
}

/** The crashes of a history, the first first. */
export function crashesUpTo(last: Crash): Crash[] {
  const crashes: Crash[] = [];
  for (let crash: Crash | undefined = last; crash; crash = crash.stage.after) crashes.push(crash);
  return crashes.reverse();
}

export function strikeBefore(crash: Crash | undefined): Strike | undefined {
  while (crash && !crash.stage.strike) crash = crash.stage.after;
  return crash?.stage.strike;
}

/** The I/O fault, if any, and then each kind of crash. */
export function faultsOf(crash: Crash, within?: Stage): FaultClass[] {
  const strike = within?.strike ?? strikeBefore(crash);
  const faults: FaultClass[] = strike ? [strike.fault] : [];
  for (const { cut } of crashesUpTo(crash))
    if (cut.crash !== 'none' && !faults.includes(cut.crash)) faults.push(cut.crash);
  return faults;
}

/** Whether the device itself lied, so that a refusal to open, or an earlier whole state, is right. */
export function isWeak(crash: Crash): boolean {
  return crash.cut.crash === 'corrupt' || strikeBefore(crash)?.fault === 'lost-flush';
}

export function planOf({ crash, within, lastBoot }: Failure): Plan {
  const boots = crashesUpTo(crash).map(({ stage, cut }) => {
    const continues = stage !== crash.stage || within !== undefined;
    return { ...stage.plan, ending: { crash: cut.crash, operation: cut.operation, offset: cut.offset, continues } };
  });
  return [...boots, lastBoot];
}

export function viewAfter({ rules, settings }: Trial, { stage, cut }: Crash, choose: Choose): CrashView {
  const base = forked(stage.disk.base, choose);
  if (cut.crash === 'power') return new PowerView(base, stage.disk.log, cut.effects, rules, choose);
  const view = new KillView(base, stage.disk.log, cut.effects, choose);
  return cut.crash === 'corrupt' ? new CorruptView(view, settings.seed, choose) : view;
}

export function oracleAt({ lab, expectations, settings }: Trial, crash: Crash): Oracle | Promise<Oracle> {
  const { stage, cut } = crash;
  const weak = isWeak(crash);
  const corrupt = cut.crash === 'corrupt';
  const key = cut.marks * 3 + Number(weak) + Number(corrupt);
  const standing = stage.standings[cut.marks]!;
  const make = async (): Promise<Oracle> => {
    const sequences = await allowedSequences(standing, expectations);
    const goesOn = settings.depth > 1 || lab.source.scenario.idempotent === true;
    const merged = weak ? [...standing.merged, ...standing.unsettled] : standing.merged;
    const oracle = await Oracle.of(expectations, settings.promise, { sequences, merged, weak, corrupt, goesOn });
    stage.oracles.set(key, oracle);
    return oracle;
  };
  return stage.oracles.get(key) ?? make();
}
