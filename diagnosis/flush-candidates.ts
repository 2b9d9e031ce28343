// The places at which one more flush could keep what a crash lost.
import { nameOf, type Effect } from '../faults/disk/effects.ts';
import type { Executor } from '../histories/execute/executor.ts';
import { keyOfCall, type Insertion } from '../histories/execute/flush-patch.ts';
import type { Loss } from '../histories/execute/losses.ts';
import type { Shapes } from '../histories/execute/shapes.ts';
import type { Cut } from '../histories/execute/trace.ts';

export interface FlushCandidate extends Insertion {
  readonly effect: Effect;
}

/** The likeliest first. What a process left unflushed at a `kill`, the next one can flush as it opens. */
export function flushCandidates(
  { harness: { shapes }, model }: Executor,
  loss: Loss,
  kill: Cut | undefined,
): FlushCandidate[] {
  const isByFile = loss.effect.type === 'name' && model.rules['fsync-needs-write-access'];
  const among = (end: number): FlushCandidate[] =>
    isByFile ? fileFlushesForName(loss, shapes, end) : candidatesFor(loss, shapes, end);
  const inherited = kill ? among(Math.min(kill.effects, loss.view.cut)).slice(0, 1) : [];
  return [...inherited.map((it) => ({ ...it, atOpen: true })), ...among(loss.view.cut)];
}

/** Where, before the place `end` in the log, to flush what was lost: as late as can be, so that one flush covers most, or else right away. */
function candidatesFor({ effect, view }: Loss, shapes: Shapes, end: number): FlushCandidate[] {
  const candidate = (after: Effect, target: Insertion['target']): FlushCandidate => ({
    key: keyOfCall(shapes, after),
    target,
    effect: after,
  });
  const effects = view.log.effects.slice(0, end).filter(({ call }) => call !== 'revert');
  if (effect.type !== 'name') {
    const isChange = (it: Effect): boolean =>
      (it.type === 'write' || it.type === 'resize') && 'inode' in effect && it.inode === effect.inode;
    return effects
      .filter(isChange)
      .slice(-3)
      .reverse()
      .map((it) => candidate(it, 'file'));
  }
  if (!effects.includes(effect)) return [];
  return (['added', 'removed'] as const).flatMap((side) => {
    const directory = effect[side]?.directory;
    if (!directory || (side === 'removed' && directory === effect.added?.directory)) return [];
    // A rename is usually the commit point, and a flush after it is too late for what came before.
    const later = effects.slice(effects.indexOf(effect) + 1);
    const commit = later.findIndex((it) => it.type === 'name' && it.to !== undefined && it.added && it.removed);
    const sibling = (effect.removed && effect.added ? [] : later.slice(0, commit < 0 ? undefined : commit)).findLast(
      (it) => it.type === 'name' && it[side]?.directory === directory,
    );
    return [...(sibling ? [candidate(sibling, side)] : []), candidate(effect, side)];
  });
}

/** Where no directory can be flushed, a name is kept by flushing its file, and a new directory by flushing a file in it. */
function fileFlushesForName({ effect, view }: Loss, shapes: Shapes, end: number): FlushCandidate[] {
  const later = view.log.effects.slice(view.log.effects.indexOf(effect), end);
  const isInside = (it: Effect): boolean => effect.call === 'mkdir' && nameOf(it).startsWith(`${effect.path}/`);
  const namings = later.filter(
    (it) => it.type === 'name' && it.added && it.inode.kind === 'file' && (it === effect || isInside(it)),
  );
  // One flush after a new file's last write keeps its name and its bytes.
  const written = later.findLast((it) => it.type === 'write' && effect.call === 'create' && it.path === effect.path);
  return [...(written ? [written] : []), ...namings.slice(0, 1)].map((after) => ({
    key: keyOfCall(shapes, after),
    target: 'file',
    effect: after,
  }));
}
