import { present } from '../../base/invariant.ts';
import { CorruptView } from '../../faults/crash/corrupt-view.ts';
import { PidView } from '../../faults/crash/pid-view.ts';
import { PowerView } from '../../faults/crash/power-view.ts';
import type { Effect } from '../../faults/disk/effects.ts';
import type { FileRecord } from '../../faults/disk/file-record.ts';
import { LogView } from '../../faults/disk/log-view.ts';
import { lastBefore } from '../../faults/disk/versions.ts';
import type { View } from '../../faults/disk/view.ts';
import type { Failure } from './verdict.ts';

/** Something that a power cut took back: a name change, or some of a file's data. */
export interface Loss {
  /** The name change, or the file's last change before the cut. */
  readonly effect: Effect;
  readonly view: PowerView;
}

/** The power cuts behind a disk, the earliest first. */
export function powerViewsOf(top: View): PowerView[] {
  return layersOf(top).filter((view) => view instanceof PowerView);
}

/** Whether some boot found the pid of a dead process in use again. */
export function reusesPid({ view: top }: Failure): boolean {
  return layersOf(top).some((view) => view instanceof PidView && [...view.answers.values()].includes(true));
}

function layersOf(top: View): View[] {
  const views: View[] = [];
  for (let view = top; view instanceof LogView || view instanceof CorruptView; view = view.base) views.unshift(view);
  return views;
}

export function lossesOf({ view: top }: Failure): Loss[] {
  return powerViewsOf(top).flatMap((view) =>
    Array.from(new Set(view.losses), (loss): Loss => ({
      effect: 'effect' in loss ? loss.effect : lastChangeOf(loss, view),
      view,
    })),
  );
}

function lastChangeOf(record: FileRecord, { log, cut }: PowerView): Effect {
  const change = lastBefore(record.changes, cut);
  return present(change && log.effects[change.at], 'a file that lost data was changed before the cut');
}
