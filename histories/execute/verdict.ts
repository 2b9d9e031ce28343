import type { CrashView } from '../../faults/crash/crash-view.ts';
import type { Disk } from '../../faults/disk/disk.ts';
import type { BootSchedule, Schedule } from '../../faults/schedule.ts';
import type { Observation } from '../../model/observation.ts';
import type { Oracle } from '../../model/oracle.ts';
import type { FindingKind } from '../../model/scenario.ts';
import { crashesUpTo, injectedBefore, type Crash, type InjectedFault, type Trace } from './trace.ts';

/** What one history came to. A `void` one did not come about, and counts for nothing. */
export type Verdict = Failure | { readonly type: 'passed'; readonly crash: Crash } | { readonly type: 'void' };

export interface Failure {
  readonly type: 'failed';
  readonly kind: FindingKind;
  /** The last crash before it, and the disk that this left. */
  readonly crash: Crash;
  readonly view: CrashView | Disk;
  /** The boot that went on after that crash, if the failure came in one. */
  readonly within?: Trace;
  /** The operations, by place, that were applied after a good recovery. With none, it was only closed and reopened. */
  readonly followUp?: readonly number[] | undefined;
  /** Whether they came straight after `open`. After a `read` they work. */
  readonly isUnread?: true | undefined;
  readonly observation: Observation;
  readonly oracle: Oracle;
  readonly lastBoot: BootSchedule;
}

export const VOID: Verdict = { type: 'void' };

export function passed(crash: Crash): Verdict {
  return { type: 'passed', crash };
}

export function injectedIn({ crash, within }: Failure): InjectedFault | undefined {
  return within?.injected ?? injectedBefore(crash);
}

/** The decisions that bring a failure about again. */
export function scheduleOf({ crash, within, lastBoot }: Failure): Schedule {
  const boots = crashesUpTo(crash).map(({ trace, cut }): BootSchedule => {
    const continues = trace !== crash.trace || within !== undefined;
    const { operation, offset, downtime } = cut;
    return {
      ...trace.schedule,
      ending: { crash: cut.crash, operation, offset, continues, ...(downtime !== undefined && { downtime }) },
    };
  });
  return [...boots, lastBoot];
}
