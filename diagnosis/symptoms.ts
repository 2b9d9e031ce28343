import { mildest } from '../faults/choose.ts';
import { forked } from '../faults/crash/crash-view.ts';
import type { Effect } from '../faults/disk/effects.ts';
import { LogView } from '../faults/disk/log-view.ts';
import { textOfName, walk } from '../faults/disk/tree.ts';
import type { Inode, View } from '../faults/disk/view.ts';
import type { Symptom } from '../formats/report.ts';
import { isAtRest } from '../histories/execute/trace.ts';
import type { Failure } from '../histories/execute/verdict.ts';
import { inodeOf } from './calls.ts';
import { stepAround } from './step-spans.ts';

const MOST_BYTES_SCANNED = 2 ** 22;

/** A step that fails never shows which of its files it would have removed, so there a name has to tell. */
const TEMPORARY = /(?:^|[/._-])(?:te?mp|new|part|lock)(?:$|[/._\d-])|~$|\.\d{4,}$/i;

/** The disk as the failing recovery found it. What that never looked at is kept. */
export function crashedDisk({ view, within }: Failure): View {
  return within ? new LogView(forked(within.disk.base, mildest), within.disk.log, within.start) : forked(view, mildest);
}

/** With no symptom asked for, every failure counts. */
export function showsSymptom(failure: Failure, wanted: Symptom | undefined): boolean {
  return wanted === undefined || symptomsOf(failure).some(({ symptom }) => symptom === wanted);
}

/** How the files look to a user. Only those count that exist between operations, which temporary ones do not. */
export function symptomsOf(failure: Failure): { symptom: Symptom; path: string }[] {
  const { trace, cut } = failure.crash;
  const { injected, disk } = trace;
  const base = forked(disk.base, mildest);
  const viewAt = (at: number): View => new LogView(base, disk.log, at);
  const step = stepAround(trace, injected ? injected.at + 1 : cut.effects);
  const isOver = !injected && step.end <= cut.effects && isAtRest(trace, cut.marks);
  // What the files held before the step that the fault hit, and what it meant them to hold.
  const before = viewAt(isOver ? step.end : step.start);
  const after = viewAt(Math.max(step.end, cut.effects));
  const atFault = injected ? viewAt(injected.at) : after;
  const now = crashedDisk(failure);
  const [filesBefore, filesAfter, filesNow] = [filesOf(before), filesOf(after), filesOf(now)];
  const calls = disk.log.effects.slice(step.start, Math.min(step.end, cut.effects));

  const refused =
    injected?.call === 'write' && fileAt(disk.log.effects.slice(step.start, injected.at + 1), injected.path);

  const found: { symptom: Symptom; path: string }[] = [];
  for (const path of new Set([...filesBefore.keys(), ...filesAfter.keys()])) {
    const add = (symptom: Symptom): number => found.push({ symptom, path: textOfName(path) });
    const [old, file] = [filesBefore.get(path), filesNow.get(path)];
    if (injected && !old && TEMPORARY.test(path)) continue;
    if (!file && old && (filesAfter.has(path) || (injected && !step.returned))) add('missing');
    if (file?.kind !== 'file') continue;

    const size = now.size(file);
    const own = calls.filter((it) => inodeOf(it) === file.id);
    const wasRefused = refused === file.id;
    const isShort = size < Math.max(meantEnd(own), after.size(file)) || (wasRefused && size <= atFault.size(file));
    const isAsBefore = old?.id === file.id && before.size(old) === size;
    const wasFilled = old?.kind === 'file' && before.size(old) > 0;
    if (size === 0 && !isAsBefore && (isShort || (wasFilled && after.size(file) > 0) || (injected && wasFilled)))
      add('empty');
    if (size > 0 && isShort && !isAsBefore) add('truncated');
    if (hasStrayZeros(file, now, before, after, atFault)) add('zeros');
  }
  return found;
}

/** A refused call is logged by its path alone. */
function fileAt(calls: readonly Effect[], path: string): number | undefined {
  return calls
    .filter((it) => it.path === path)
    .map(inodeOf)
    .findLast(Boolean);
}

/** Where a file's last write would have ended, had it been taken whole. */
function meantEnd(calls: readonly Effect[]): number {
  const last = calls.findLast(({ type, call }) => (type === 'write' || type === 'resize') && call !== 'revert');
  return last?.type === 'write' ? last.offset + last.requested : 0;
}

function filesOf(view: View): Map<string, Inode> {
  return new Map(
    Array.from(walk(view), ({ path, inode }) => [path, inode] as const).filter(([, { kind }]) => kind !== 'directory'),
  );
}

/** Whether the file holds a NUL that nobody wrote. A failed flush can put NULs in `after` too, but not in `atFault`. */
function hasStrayZeros(file: Inode, now: View, ...others: [before: View, after: View, atFault: View]): boolean {
  const bytesIn = (view: View): Buffer => view.read(file, 0, Math.min(view.size(file), MOST_BYTES_SCANNED));
  const [before, after, atFault] = others.map(bytesIn) as [Buffer, Buffer, Buffer];
  return bytesIn(now).some((byte, at) => byte === 0 && before[at] !== 0 && (after[at] !== 0 || atFault[at]));
}
