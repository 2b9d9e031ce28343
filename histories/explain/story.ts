import { mildest } from '../../faults/choose.ts';
import { CorruptView } from '../../faults/crash/corrupt-view.ts';
import type { PowerView } from '../../faults/crash/power-view.ts';
import type { Effect, ResizeEffect, WriteEffect } from '../../faults/disk/effects.ts';
import { textOfName, walk } from '../../faults/disk/tree.ts';
import { between } from '../../faults/disk/versions.ts';
import type { View } from '../../faults/disk/view.ts';
import type { CallStep, DiskEntry, Fate, Step } from '../report.ts';
import { crashesUpTo, type Cut, type LoggedMark, type Stage } from '../run/stage.ts';
import { pathOf, powerViewsOf } from './clues.ts';
import { show, showBytes } from './show.ts';
import type { Case } from './shrink.ts';

const MOST_ENTRIES = 200;
const VERSIONS_COMPARED = 32;
const BYTES_PREVIEWED = 2 ** 16;

const ENDINGS = { power: 'power cut', kill: 'kill', none: 'clean exit', corrupt: 'stop' } as const;

/** The history of a failure, step by step. */
export function storyOf({ trial, failure }: Case): Step[] {
  const { view, within, followUp = [] } = failure;
  const operation = (place: number): string => show(trial.workload.operations[place]);
  const fates = new Map(powerViewsOf(view).flatMap((power) => [...fatesOf(power.fork(mildest))]));
  const steps: Step[] = [];

  const tellMark = (mark: LoggedMark): Step => {
    if (mark.type === 'recovered') return { type: 'recovered', text: 'the state is right' };
    if (mark.type === 'failed') return { type: 'failed', text: mark.error ?? '' };
    return { type: mark.type === 'began' ? 'apply' : mark.type, text: operation(mark.operation) };
  };
  const tell = ({ disk, start, marks }: Stage, cut: Pick<Cut, 'effects' | 'marks'>): void => {
    steps.push({ type: 'open', text: '' });
    for (let [at, told] = [start, 0]; at < cut.effects || told < cut.marks;) {
      const effect = disk.log.effects[at]!;
      if (told < cut.marks && marks[told]!.at <= at) steps.push(tellMark(marks[told++]!));
      else if ((at++, effect.call !== 'revert')) steps.push(stepOf(effect, fates.get(effect)));
    }
  };

  for (const { stage, cut } of crashesUpTo(failure.crash)) {
    tell(stage, cut);
    const changed = cut.crash === 'corrupt' && view instanceof CorruptView ? view.corruption : undefined;
    const text = changed
      ? `byte ${changed.offset} of ${pathOf(trial, failure, changed.file)} changes`
      : ENDINGS[cut.crash];
    steps.push({ type: 'crash', text });
  }
  if (within?.marks.length || within?.strike)
    tell(within, { effects: within.disk.log.effects.length, marks: within.marks.length });
  if (followUp.length > 0) steps.push({ type: 'recovered', text: 'the state is right' });
  for (const place of followUp) steps.push({ type: 'follow-up', text: operation(place) });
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
  const record = view.log.files.get(effect.inode.id)!;
  const size = view.size(effect.inode);
  if (effect.type === 'resize') return size === effect.sizeBefore && size !== record.sizeAt(view.cut) ? 'lost' : 'kept';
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
