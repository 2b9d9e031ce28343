import { posix } from 'node:path';
import { CorruptView } from '../../faults/crash/corrupt-view.ts';
import { PowerView } from '../../faults/crash/power-view.ts';
import { nameOf, type Effect } from '../../faults/disk/effects.ts';
import type { FileRecord } from '../../faults/disk/file-record.ts';
import { LogView } from '../../faults/disk/log-view.ts';
import { lastBefore } from '../../faults/disk/versions.ts';
import type { Inode, View } from '../../faults/disk/view.ts';
import { crashesUpTo, strikeBefore, type Failure } from '../run/stage.ts';
import type { Trial } from '../run/trial.ts';

/** Something that a power cut took back: a name change, or some of a file's data. */
export interface Loss {
  /** The name change, or the file's last change before the cut. */
  readonly effect: Effect;
  readonly view: PowerView;
}

/** The power cuts behind a disk, the earliest first. */
export function powerViewsOf(top: View): PowerView[] {
  const views: PowerView[] = [];
  for (let view = top; view instanceof LogView || view instanceof CorruptView; view = view.base) {
    if (view instanceof PowerView) views.unshift(view);
  }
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

export function clueOf({ lab: { shapes } }: Trial, { effect }: Loss): string {
  return effect.type === 'name'
    ? `names in ${shapes.of(posix.dirname(nameOf(effect)))}`
    : `data of ${shapes.of(effect.path)}`;
}

function lastChangeOf(record: FileRecord, { log, cut }: PowerView): Effect {
  return log.effects[lastBefore(record.changes, cut)!.at]!;
}

const STOP = 'stop at ';

/** What went wrong in a history, without what varies between two showings of one cause. */
export function cluesOf(trial: Trial, failure: Failure): string[] {
  const { crash, within, view } = failure;
  const { shapes } = trial.lab;
  const clues = lossesOf(failure).map((loss) => clueOf(trial, loss));
  if (view instanceof CorruptView && view.corruption) {
    clues.push(`corruption of ${shapes.of(pathOf(trial, failure, view.corruption.file))}`);
  } else if (clues.length === 0 && crash.cut.crash !== 'none') {
    const last = crash.stage.disk.log.effects[crash.cut.effects - 1];
    clues.push(STOP + shapes.of(last?.path ?? ''));
  }
  const strike = within?.strike ?? strikeBefore(crash);
  if (strike) clues.push(`${strike.fault} on ${strike.call} of ${shapes.of(strike.path)}`);
  return [...new Set(clues)].sort();
}

/** Where a history merely stopped is no part of what it needed. */
export function isNeeded(clue: string): boolean {
  return !clue.startsWith(STOP);
}

/** What a failure needed, to know it on another profile. A native program's temporary names are random, while its files are numbered alike in every run. */
export function causesOf(trial: Trial, failure: Failure): string[] {
  const numbered = lossesOf(failure).map(({ effect }) =>
    effect.type === 'name'
      ? `names in ${(effect.added ?? effect.removed)?.directory.id}`
      : `data of ${'inode' in effect && effect.inode?.id}`,
  );
  return [
    ...cluesOf(trial, failure).filter(isNeeded),
    ...(trial.lab.strict ? [] : numbered.map((clue) => `inode: ${clue}`)),
  ];
}

/** The last name that a file got. */
export function pathOf({ lab }: Trial, { crash }: Failure, file: Inode): string {
  const logs = [
    lab.prepared.log.effects,
    ...crashesUpTo(crash).map(({ stage, cut }) => stage.disk.log.effects.slice(0, cut.effects)),
  ];
  const named = logs.flat().findLast((effect) => effect.type === 'name' && effect.added && effect.inode.id === file.id);
  return (named?.type === 'name' ? (named.to ?? named.path) : undefined) ?? 'a file';
}

/** Says of each cause in turn whether to tell it. One line can fail in several ways, and is told again only for a new kind. */
export function telling(): (cause: string, place: string | null | undefined, kind: string) => boolean {
  const [causes, places, kinds] = [new Set<string>(), new Set<unknown>(), new Set<string>()];
  return (cause, place, kind) => {
    if (causes.has(cause) || (place && places.has(place) && kinds.has(kind))) return false;
    causes.add(cause);
    places.add(place);
    kinds.add(kind);
    return true;
  };
}
