import { present } from '../../base/invariant.ts';
import type { PowerView } from '../../faults/crash/power-view.ts';
import type { Effect, WriteEffect } from '../../faults/disk/effects.ts';
import { PAGE } from '../../faults/disk/view.ts';

/** What to have the kernel do after an effect. It may do either of these by itself, at any time. */
export interface ForcedWriteback {
  /** Of the file just written: the pages to write back. */
  readonly pages: readonly number[];
  /** Whether to commit the journal after that. */
  readonly commit: boolean;
}

export const NO_WRITEBACK: ForcedWriteback = { pages: [], commit: false };

const SHARE_DROPPED = 0.25;
const EXTRAS_PER_BOOT = 1;

/** The writeback that comes nearest to making a real disk hold what the view does. */
export function writebackFor(view: PowerView): Map<Effect, ForcedWriteback> {
  const effects = view.log.effects.slice(0, view.cut);
  // A commit takes along all that came before it, so it must come before the first loss of metadata.
  const commitAt = effects.slice(0, firstLoss(view)).findLastIndex((effect) => needsCommit(view, effect));
  const writebacks = new Map<Effect, ForcedWriteback>();
  // A writeback costs a process, so a file's run of writes that all survive gets one, after the last.
  const runs = new Map<number, { readonly last: Effect; readonly pages: number[] }>();
  for (const [at, effect] of effects.entries()) {
    const commit = at === commitAt;
    if (effect.type === 'write') {
      const kept = keptPages(view, effect, at);
      const survives = kept.length === pagesOf(effect).length;
      const run = survives ? runs.get(effect.inode.id) : undefined;
      const pages = run?.pages ?? [];
      for (const page of kept) if (page !== pages.at(-1)) pages.push(page);
      if (run) writebacks.delete(run.last);
      if (survives) runs.set(effect.inode.id, { last: effect, pages });
      else runs.delete(effect.inode.id);
      writebacks.set(effect, { pages, commit });
    } else {
      if (effect.type === 'resize') runs.delete(effect.inode.id);
      if (commit) writebacks.set(effect, { pages: [], commit });
    }
    if (commit) runs.clear();
  }
  return writebacks;
}

function pagesOf({ offset, bytes }: WriteEffect): number[] {
  const first = Math.floor(offset / PAGE);
  return Array.from({ length: Math.ceil((offset + bytes.length) / PAGE) - first }, (_, index) => first + index);
}

/** The pages of a write that survive although the subject did not flush them. */
function keptPages(view: PowerView, effect: WriteEffect, at: number): number[] {
  const { inode, offset, bytes } = effect;
  const record = present(view.log.files.get(inode.id), 'a written file has a record');
  const limit = Math.min(offset + bytes.length, view.size(inode));
  return pagesOf(effect).filter((page) => {
    const [start, end] = [Math.max(offset, page * PAGE), Math.min(limit, (page + 1) * PAGE)];
    if (start >= end || record.durableCut(page, view.cut) > at) return false;
    return view.read(inode, start, end - start).equals(bytes.subarray(start - offset, end - offset));
  });
}

function firstLoss(view: PowerView): number {
  let first = view.cut;
  for (const change of [...view.log.names.changesOf.values()].flat()) {
    if (change.at < first && !view.kept(change, change.effect.added ? 'added' : 'removed')) first = change.at;
  }
  const resize = view.log.effects
    .slice(0, first)
    .findIndex(
      (effect) =>
        effect.type === 'resize' &&
        view.size(effect.inode) === effect.sizeBefore &&
        view.log.files.get(effect.inode.id)?.sizeAt(view.cut) !== effect.sizeBefore,
    );
  return resize < 0 ? first : resize;
}

function needsCommit(view: PowerView, effect: Effect): boolean {
  if (effect.type !== 'write') return effect.type === 'name' || effect.type === 'resize';
  return Math.min(effect.offset + effect.bytes.length, view.size(effect.inode)) > effect.sizeBefore;
}

/** Drops some of the planned writeback and adds some, since a real filesystem has ties that no profile knows. */
export function varied(
  effects: readonly Effect[],
  planned: readonly ForcedWriteback[],
  random: () => number,
): ForcedWriteback[] {
  const isKept = (): boolean => random() >= SHARE_DROPPED;
  const isExtra = (among: number): boolean => random() < EXTRAS_PER_BOOT / (among + 1);
  const writes = effects.filter(({ type }) => type === 'write').length;
  return effects.map((effect, at) => {
    const { pages, commit } = planned[at] ?? NO_WRITEBACK;
    const isShuffled = effect.type === 'write' && isExtra(writes);
    return {
      pages: isShuffled ? pagesOf(effect).filter(() => random() < 0.5) : isKept() ? pages : [],
      commit: commit ? isKept() : isExtra(effects.length),
    };
  });
}
