/** When the next boot starts. Times are rounded, so that the recoveries of different cuts see one clock and share a run. */
import { Disk } from '../../faults/disk/disk.ts';
import type { Log } from '../../faults/disk/log.ts';
import type { View } from '../../faults/disk/view.ts';
import type { Crash } from './trace.ts';

const SECOND = 1000;
const MINUTE = 60 * SECOND;
/** About as long as Node takes to start. */
const TENTH = SECOND / 10;

/** The default downtime is about a minute: up to a whole one of the clock's. Any other is exact to a tenth of a second. */
function restartAt(endedAt: number, downtime: number | undefined): number {
  if (downtime !== undefined) return Math.ceil(endedAt / TENTH) * TENTH + downtime * SECOND;
  return Math.ceil((endedAt + MINUTE - SECOND) / MINUTE) * MINUTE;
}

export function restartAfter(crash: Crash): number {
  return restartAt(timeOf(crash), crash.cut.downtime);
}

/** Crashes that agree in this give their recovery one clock, and the reopen after a follow-up too. */
export function keyOfRestart(crash: Crash): string {
  return `${restartAfter(crash)} ${crash.cut.downtime}`;
}

/** The time of the last event before a cut or, at the very end of a boot, of its exit. */
export function timeOf({ trace: { disk, marks }, cut }: Crash): number {
  const { effects } = disk.log;
  const isAtEnd = cut.effects === effects.length && cut.marks === marks.length;
  const ofBoot = isAtEnd ? disk.clock() : (disk.startsAt ?? 0);
  return Math.max(ofBoot, effects[cut.effects - 1]?.time ?? 0, marks[cut.marks - 1]?.time ?? 0);
}

/** When the boot starts that follows one which closed. */
export function restartAfterExit(earlier: Disk, downtime: number | undefined): number {
  return restartAt(earlier.clock(), downtime);
}

export function diskStartingAt(time: number, bootNumber: number, base: View, log?: Log): Disk {
  const disk = new Disk(base, bootNumber, log);
  disk.startsAfter = time - 1;
  disk.startsAt = time;
  return disk;
}
