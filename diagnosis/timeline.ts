/** A failing history as people read it: each call and what became of it, between the operations and the crashes. */
import { present } from '../base/invariant.ts';
import { mildest } from '../faults/choose.ts';
import { CorruptView } from '../faults/crash/corrupt-view.ts';
import type { PowerView } from '../faults/crash/power-view.ts';
import type { Effect, ResizeEffect, WriteEffect } from '../faults/disk/effects.ts';
import type { FileRecord } from '../faults/disk/file-record.ts';
import { textOfName, walk } from '../faults/disk/tree.ts';
import { between } from '../faults/disk/versions.ts';
import { PAGE, type View } from '../faults/disk/view.ts';
import type { CallStep, DiskEntry, Fate, Step } from '../formats/report.ts';
import { powerViewsOf, reusesPid } from '../histories/execute/losses.ts';
import { crashesUpTo, isEffect, type Cut, type Mark, type Trace, type TraceEvent } from '../histories/execute/trace.ts';
import { lastNameOf } from '../histories/search/signature.ts';
import type { FailingHistory } from '../histories/shrink/shrink.ts';
import { isStuckAlone } from './faultless.ts';
import { stepsOfLife, waitOf } from './life.ts';
import { stepsInLanes } from './processes/turns.ts';
import { show, showBytes } from './show.ts';

const MOST_ENTRIES = 200;
const VERSIONS_COMPARED = 32;
const BYTES_PREVIEWED = 2 ** 16;

const ENDINGS = { power: 'power cut', kill: 'kill', term: 'exit', none: 'clean exit', corrupt: 'stop' } as const;

/** The history of a failure, step by step. */
export function timelineOf({ executor, failure }: FailingHistory): Step[] {
  const { view, within, followUp } = failure;
  const operation = (place: number): string => show(executor.workload.operations[place]);
  const fates = new Map(powerViewsOf(view).flatMap((power) => [...fatesOf(power.fork(mildest))]));
  const steps: Step[] = [];

  const tellMark = (mark: Mark): Step => {
    if (mark.type === 'recovered') return { type: 'recovered', text: 'the state is right' };
    if (mark.type === 'failed') return { type: 'failed', text: mark.error ?? '' };
    return { type: mark.type === 'began' ? 'apply' : mark.type, text: operation(mark.operation) };
  };
  const tellEvent = (event: TraceEvent): Step[] => {
    if (!isEffect(event)) return event.type === 'recovered' && event.isUnread ? [] : [tellMark(event)];
    return event.call === 'revert' ? [] : [stepOf(event, fates.get(event))];
  };
  const tell = (trace: Trace, upTo?: Cut): void => {
    if (trace.interleaving && upTo) steps.push(...stepsInLanes(trace, upTo, tellEvent));
    else steps.push(...stepsOfLife(trace, upTo, tellEvent, (id) => operation(executor.workload.ids.indexOf(id))));
  };

  for (const { trace, cut } of crashesUpTo(failure.crash)) {
    tell(trace, cut);
    const changed = cut.crash === 'corrupt' && view instanceof CorruptView ? view.corruption : undefined;
    const text = changed
      ? `byte ${changed.offset} of ${lastNameOf(executor.harness, failure, changed.file)} changes`
      : cut.crash === 'none' && isStuckAlone(failure)
        ? 'the process gets no further'
        : ENDINGS[cut.crash];
    steps.push({ type: 'crash', text });
    if (cut.downtime !== undefined) steps.push(waitOf(cut.downtime * 1000));
  }
  if (reusesPid(failure)) steps.push({ type: 'pid', text: 'the pid of the dead process is in use again' });
  if (within?.marks.length || within?.injected || within?.schedule.turn) tell(within);
  if (followUp)
    steps.push(failure.isUnread ? { type: 'open', text: '' } : { type: 'recovered', text: 'the state is right' });
  if (followUp?.length === 0) steps.push({ type: 'crash', text: ENDINGS.none });
  for (const place of followUp ?? []) steps.push({ type: 'follow-up', text: operation(place) });
  const { downtime } = failure.crash.cut;
  if (followUp && downtime !== undefined) steps.push(waitOf(downtime * 1000, ' before the reopen'));
  return steps;
}

export function stepOf(effect: Effect, survival?: Fate): CallStep {
  const step = { type: 'call', call: effect.call, path: effect.path, site: effect.site } as const;
  switch (effect.type) {
    case 'name':
      return { ...step, to: effect.to, fate: survival };
    case 'resize':
      return { ...step, detail: `to ${effect.size} bytes`, fate: survival };
    case 'write': {
      const { bytes, requested, offset } = effect;
      const isShort = bytes.length < requested;
      const count = `${isShort ? `${bytes.length} of ` : ''}${requested} byte${requested === 1 ? '' : 's'}`;
      return { ...step, detail: offset > 0 ? `${count} at ${offset}` : count, fate: isShort ? 'short' : survival };
    }
    case 'flush':
      if (effect.passedOn) return { ...step, fate: 'failed', detail: `${effect.passedOn}, from an earlier one` };
      if (effect.outcome === 'done')
        return effect.overlapped > 0 ? { ...step, detail: `began before the last ${effect.overlapped}` } : step;
      return { ...step, fate: effect.outcome, detail: effect.outcome === 'failed' ? 'EIO' : undefined };
    case 'refusal':
      return { ...step, detail: effect.code, fate: 'failed' };
    case 'attributes':
      return step;
  }
}

function* fatesOf(view: PowerView): Generator<[Effect, Fate]> {
  const { log, cut } = view;
  for (const change of new Set([...log.names.changesOf.values()].flat())) {
    if (change.at >= cut) continue;
    const { added, removed } = change.effect;
    const sides = [added && view.kept(change, 'added'), removed && view.kept(change, 'removed')];
    yield [change.effect, !sides.includes(false) ? 'kept' : sides.includes(true) ? 'torn' : 'lost'];
  }
  for (const record of log.files.values()) {
    for (const { at } of record.changes) {
      const effect = log.effects[at] as WriteEffect | ResizeEffect;
      if (at < cut) yield [effect, view.losses.includes(record) ? fateOfData(view, effect, at) : 'kept'];
    }
  }
}

function fateOfData(view: PowerView, effect: WriteEffect | ResizeEffect, at: number): Fate {
  const record = present(view.log.files.get(effect.inode.id), 'a file that was written has a record');
  const size = view.size(effect.inode);
  if (effect.type === 'resize')
    return size === effect.sizeBefore && size !== record.sizeAt(view.cut)
      ? 'lost'
      : fateOfCutOff(view, record, effect, at);
  const { offset, bytes } = effect;
  const length = Math.max(0, Math.min(bytes.length, size - offset));
  const found = view.read(effect.inode, offset, length);
  const isLike = (cut: number): boolean => found.equals(record.read(view.base, cut, offset, length));
  const needed = Math.min(offset + bytes.length, record.sizeAt(view.cut));
  if (size >= needed && (isLike(at + 1) || isLike(view.cut))) return 'kept';
  const isOld = between(record.changes, 0, at + 1)
    .slice(-VERSIONS_COMPARED)
    .some((change) => isLike(change.at));
  return length === 0 || isOld ? 'lost' : 'torn';
}

/** A file can grow back to its old size, so only its pages show whether what a truncation cut off is gone. */
function fateOfCutOff(
  view: PowerView,
  record: FileRecord,
  { inode, size, sizeBefore }: ResizeEffect,
  at: number,
): Fate {
  const end = Math.min(sizeBefore, view.size(inode));
  const fates = new Set<Fate>();
  for (let start = size; start < end; start += PAGE - (start % PAGE)) {
    const length = Math.min(end - start, PAGE - (start % PAGE));
    const pageAt = (cut: number): Buffer => record.read(view.base, cut, start, length);
    const old = pageAt(at);
    if (old.equals(pageAt(at + 1)) || old.equals(pageAt(view.cut))) continue;
    fates.add(view.read(inode, start, length).equals(old) ? 'lost' : 'kept');
  }
  return fates.has('lost') ? (fates.has('kept') ? 'torn' : 'lost') : 'kept';
}

export function entriesOf(view: View): DiskEntry[] {
  const entries: DiskEntry[] = [];
  for (const { path, inode } of walk(view)) {
    if (entries.length === MOST_ENTRIES) break;
    const size = inode.kind === 'file' ? view.size(inode) : 0;
    const preview =
      inode.kind === 'file'
        ? showBytes(view.read(inode, 0, Math.min(size, BYTES_PREVIEWED)))
        : textOfName(inode.target ?? '');
    entries.push({ path: textOfName(path), kind: inode.kind, size, preview });
  }
  return entries;
}
