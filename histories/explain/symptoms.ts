import { mildest } from '../../faults/choose.ts';
import { forked } from '../../faults/crash/crash-view.ts';
import { LogView } from '../../faults/disk/log-view.ts';
import { textOfName, walk } from '../../faults/disk/tree.ts';
import type { Inode, View } from '../../faults/disk/view.ts';
import type { Symptom } from '../input/options.ts';
import type { Failure } from '../run/stage.ts';

const MOST_BYTES_SCANNED = 2 ** 22;

/** The disk as the failing recovery found it. What that never looked at is kept. */
export function crashedDisk({ view, within }: Failure): View {
  return within ? new LogView(forked(within.disk.base, mildest), within.disk.log, within.start) : forked(view, mildest);
}

/** How the files look to a user. Only those count that exist between operations, which temporary ones do not. */
export function symptomsOf(failure: Failure): { symptom: Symptom; path: string }[] {
  const { stage, cut } = failure.crash;
  const { log } = stage.disk;
  const base = forked(stage.disk.base, mildest);
  const settled = stage.marks.slice(0, cut.marks).findLast(({ type }) => type === 'acknowledged' || type === 'began');
  const next = stage.marks.slice(cut.marks).find(({ type }) => type !== 'recovered');
  const before = new LogView(base, log, settled?.at ?? stage.start);
  const after = new LogView(base, log, next?.at ?? log.effects.length);
  const now = crashedDisk(failure);
  const [filesBefore, filesAfter, filesNow] = [filesOf(before), filesOf(after), filesOf(now)];
  const effects = log.effects.slice(0, cut.effects);

  const found: { symptom: Symptom; path: string }[] = [];
  for (const path of new Set([...filesBefore.keys(), ...filesAfter.keys()])) {
    const add = (symptom: Symptom): number => found.push({ symptom, path: textOfName(path) });
    const [old, file] = [filesBefore.get(path), filesNow.get(path)];
    if (!file) {
      if (old && (filesAfter.has(path) || stage.strike)) add('missing');
      continue;
    }
    const size = now.size(file);
    const meant = effects.reduce(
      (end, it) => (it.type === 'write' && it.inode.id === file.id ? it.offset + it.requested : end),
      0,
    );
    const whole = Math.max(meant, after.size(file));
    const wasLike = old?.id === file.id && before.size(old) === size;
    if (size === 0 && !wasLike && (whole > 0 || stage.strike || (old && before.size(old) > 0))) add('empty');
    if (size > 0 && size < whole && !wasLike) add('truncated');
    if (hasStrayZeros(file, size, now, after) && hasStrayZeros(file, size, now, before)) add('zeros');
  }
  return found;
}

function filesOf(view: View): Map<string, Inode> {
  return new Map(
    Array.from(walk(view), ({ path, inode }) => [path, inode] as const).filter(([, { kind }]) => kind === 'file'),
  );
}

function hasStrayZeros(file: Inode, size: number, now: View, written: View): boolean {
  const bytes = now.read(file, 0, Math.min(size, MOST_BYTES_SCANNED));
  const meant = written.read(file, 0, Math.min(written.size(file), bytes.length));
  return bytes.some((byte, at) => byte === 0 && meant[at] !== 0);
}
