/** What a power cut or a failed call took from the effects of a boot, in a form that can be put into any other history. */
import { mildest } from '../../faults/choose.ts';
import type { Effect, ResizeEffect, WriteEffect } from '../../faults/disk/effects.ts';
import type { Inode, View } from '../../faults/disk/view.ts';
import { lossesOf } from '../../histories/execute/losses.ts';
import { crashedDisk } from '../symptoms.ts';
import type { Lab, Point } from './lab.ts';

/** For each effect that did not come through, what is left of it. In the order of time. */
export type Damage = ReadonlyMap<Effect, Effect | undefined>;

/** How the disk that failed differs from the one with all effects before `stop`. */
export function damageOf(lab: Lab, stop: Point): Damage {
  const { failure } = lab.history;
  const { trace } = failure.crash;
  const left = new Map<Effect | undefined, Effect | undefined>();
  const files = new Map<number, Inode>();
  for (const { effect, view } of lossesOf(failure)) {
    if (view.log !== trace.disk.log) continue;
    if (effect.type === 'write' || effect.type === 'resize') files.set(effect.inode.id, effect.inode);
    if (effect.type !== 'name') continue;
    const change = view.log.names.changesOf.get(effect.inode.id)?.find((it) => it.effect === effect);
    const isKept = (side: 'added' | 'removed'): boolean =>
      change !== undefined && effect[side] !== undefined && view.fork(mildest).kept(change, side);
    const original = lab.effects[trace.disk.log.effects.indexOf(effect)];
    if (isKept('added')) left.set(original, { ...effect, removed: undefined });
    else left.set(original, isKept('removed') ? { ...effect, added: undefined } : undefined);
  }
  for (const effect of trace.disk.log.effects) {
    const isShort = effect.type === 'write' && effect.bytes.length < effect.requested;
    const isFailedFlush = effect.type === 'flush' && effect.outcome === 'failed';
    if ((isShort || isFailedFlush) && effect.inode?.kind === 'file') files.set(effect.inode.id, effect.inode);
  }

  const made = lab.upTo(stop);
  const disks = { found: crashedDisk(failure), meant: lab.diskOf(made) };
  for (const file of files.values()) {
    for (const effect of unflushed(lab.effects.slice(0, stop.effects), file)) {
      const rest = effect.type === 'write' ? restOfWrite(effect, disks) : restOfResize(effect, disks);
      if (rest !== effect) left.set(effect, rest);
    }
  }
  // What lies behind a short write on the disk is a later call's.
  const { injected } = trace;
  if (injected?.written !== undefined && lab.trace !== trace)
    left.set(lab.effects[injected.at], trace.disk.log.effects[injected.at]);
  return new Map(made.filter((it) => left.has(it)).map((it) => [it, left.get(it)]));
}

export function damaged(effects: readonly Effect[], damage: Damage): Effect[] {
  return effects.flatMap((effect) => (damage.has(effect) ? (damage.get(effect) ?? []) : effect));
}

/** A flush that follows a failed one does not save what that one gave up. */
function unflushed(effects: readonly Effect[], file: Inode): (WriteEffect | ResizeEffect)[] {
  const own = effects.filter((it) => 'inode' in it && it.inode?.id === file.id && it.call !== 'revert');
  const failed = own.findIndex((it) => it.type === 'flush' && it.outcome === 'failed');
  const flushed = own
    .slice(0, failed < 0 ? undefined : failed)
    .findLastIndex((it) => it.type === 'flush' && !it.range && it.overlapped === 0);
  return own.slice(flushed + 1).filter((it) => it.type === 'write' || it.type === 'resize');
}

interface Disks {
  readonly found: View;
  readonly meant: View;
}

function restOfWrite(effect: WriteEffect, { found, meant }: Disks): WriteEffect | undefined {
  const { inode, offset, bytes } = effect;
  const part = (disk: View): Buffer =>
    disk.read(inode, offset, Math.max(0, Math.min(bytes.length, disk.size(inode) - offset)));
  const [there, right] = [part(found), part(meant)];
  if (there.subarray(0, right.length).equals(right)) return effect;
  if (there.length === 0) return undefined;
  // Where a later write has the last word, this one's bytes stand until then.
  const rest = Buffer.from(there).map((byte, at) => (byte === right[at] ? (bytes[at] ?? byte) : byte));
  return { ...effect, bytes: rest as Buffer };
}

function restOfResize(effect: ResizeEffect, { found, meant }: Disks): ResizeEffect | undefined {
  const size = found.size(effect.inode);
  return size !== meant.size(effect.inode) && size === effect.sizeBefore ? undefined : effect;
}
