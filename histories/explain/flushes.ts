import type { Effect } from '../../faults/disk/effects.ts';
import type { CallStep, Flush } from '../report.ts';
import { firstBoot } from '../run/boot.ts';
import { Memo } from '../run/memo.ts';
import { flushedPath, keyOfCall, type Insertion } from '../run/patch.ts';
import { NO_FAULT } from '../run/plan.ts';
import type { Shapes } from '../run/shapes.ts';
import { crashesUpTo, strikeBefore, type Cut, type Failure } from '../run/stage.ts';
import { withSettings, type Trial } from '../run/trial.ts';
import { find, type Deadline, type Found } from '../search/find.ts';
import { isSubset } from '../search/suspects.ts';
import { clueOf, lossesOf, type Loss } from './clues.ts';
import { narrowed, shrink, type Case } from './shrink.ts';
import { stepOf } from './story.ts';

const MOST_INSERTIONS = 6;
const STATES_IN_PROOF = 3000;

interface Candidate extends Insertion {
  readonly effect: Effect;
}

interface Checked extends Found {
  readonly recoveries: number;
  readonly holds: boolean;
}

export interface Proof extends Omit<Found, 'failure'> {
  readonly flushes: readonly Flush[];
  readonly recoveries: number;
}

/**
 * The fewest flushes with which the whole workload no longer shows a failure's cause, if any do that. Each of
 * `otherCauses` is the clues of a finding.
 */
export async function flushesFor(
  shrunk: Case,
  whole: Trial,
  otherCauses: readonly (readonly string[])[],
  deadline: Deadline,
): Promise<Proof | undefined> {
  const { kind } = shrunk.failure;
  // A history has one I/O fault, so a second flush beside the one that failed would seem to help.
  if (strikeBefore(shrunk.failure.crash)?.call === 'fsync') return undefined;
  const clueFor = (loss: Loss): string => clueOf(whole, loss);
  const clues = new Set(lossesOf(shrunk.failure).map(clueFor));
  const culprits = (failure: Failure): Loss[] => lossesOf(failure).filter((loss) => clues.has(clueFor(loss)));
  const rivals = [...otherCauses];
  const needsCulprit = (): ((failure: Failure) => boolean) => {
    // At each cut "all kept" comes first. If that fails, what else is lost there is beside the point.
    const failingAnyway = new WeakSet<Cut>();
    return (failure) => {
      const lost = lossesOf(failure).map(clueFor);
      if (lost.length === 0) failingAnyway.add(failure.crash.cut);
      const hasOtherCause = rivals.some((cause) => !isSubset(cause, [...clues]) && isSubset(cause, lost));
      return (
        failure.kind === kind && culprits(failure).length > 0 && !hasOtherCause && !failingAnyway.has(failure.crash.cut)
      );
    };
  };
  // A shard, or a search that was cut short, does not know every other cause.
  const rivalIn = async (found: Case): Promise<string[] | undefined> => {
    if (lossesOf(found.failure).every((loss) => clues.has(clueFor(loss)))) return undefined;
    const needed = lossesOf((await shrink(found, deadline)).failure).map(clueFor);
    return needed.length > 0 && !needed.some((clue) => clues.has(clue)) ? needed : undefined;
  };
  const { faults, depth } = narrowed(shrunk).settings;
  const checkOn = async (workload: Trial, insertions: readonly Insertion[]): Promise<Checked> => {
    const patch = { insertions, skipped: [] };
    const trial = { ...withSettings(workload, { faults, depth }), sites: true, memo: new Memo(), patch };
    const found = await find(trial, needsCulprit(), STATES_IN_PROOF, deadline);
    const rival = found.failure && (await rivalIn({ trial, failure: found.failure }));
    if (rival) {
      rivals.push(rival);
      return checkOn(workload, insertions);
    }
    return {
      ...found,
      recoveries: trial.count.recoveries,
      holds: !found.failure && (found.isComplete || found.states >= STATES_IN_PROOF),
    };
  };
  // Time may run out on the whole workload, but the shrunk one must be seen through.
  const check = async (insertions: readonly Insertion[]): Promise<Checked> => {
    const small = await checkOn(shrunk.trial, insertions);
    if (!small.holds || shrunk.trial.workload.ids.length === whole.workload.ids.length) return small;
    const large = await checkOn(whole, insertions);
    return { ...large, holds: !large.failure };
  };
  const wasKilled = crashesUpTo(shrunk.failure.crash).some(({ cut }) => cut.crash === 'kill');
  const candidatesOf = (loss: Loss): Candidate[] => {
    const candidates = candidatesFor(loss, whole.lab.shapes);
    return wasKilled ? [...candidates.slice(0, 1).map((it) => ({ ...it, atOpen: true })), ...candidates] : candidates;
  };

  let chosen: Candidate[] = [];
  let proof: Checked | undefined;
  for (let failure: Failure | undefined = shrunk.failure; failure; failure = proof.failure) {
    const next = culprits(failure)
      .flatMap(candidatesOf)
      .find(
        ({ key, target, atOpen }) =>
          !chosen.some((it) => it.key === key && it.target === target && it.atOpen === atOpen),
      );
    if (!next || chosen.length === MOST_INSERTIONS) return undefined;
    chosen.push(next);
    proof = await check(chosen);
  }
  if (!proof?.holds) return undefined;
  // The last one was needed, but it may have made earlier ones spare.
  for (const candidate of chosen.slice(0, -1)) {
    const fewer = chosen.filter((other) => other !== candidate);
    const found = await check(fewer);
    if (found.holds) [chosen, proof] = [fewer, found];
  }
  const flushes = chosen.map(({ effect, target, atOpen }): Flush => {
    return {
      target: target === 'file' ? 'file' : 'directory',
      path: flushedPath(effect, target),
      after: stepOf(effect),
      ...(atOpen && { atOpen }),
    };
  });
  return { ...proof, flushes };
}

/** Where to flush what was lost: as late as can be, so that one flush covers most, or else right away. */
function candidatesFor({ effect, view }: Loss, shapes: Shapes): Candidate[] {
  const candidate = (after: Effect, target: Insertion['target']): Candidate => ({
    key: keyOfCall(shapes, after),
    target,
    effect: after,
  });
  const effects = view.log.effects.slice(0, view.cut).filter(({ call }) => call !== 'revert');
  if (effect.type !== 'name') {
    const isChange = (it: Effect): boolean =>
      (it.type === 'write' || it.type === 'resize') && 'inode' in effect && it.inode === effect.inode;
    return effects
      .filter(isChange)
      .slice(-3)
      .reverse()
      .map((it) => candidate(it, 'file'));
  }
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

/** The flushes that can all be left out, with the workload still passing exhaustively. */
export async function spareFlushesOf(trial: Trial, deadline: Deadline): Promise<CallStep[]> {
  const { disk } = await firstBoot({ ...trial, sites: true }, NO_FAULT);
  const flushes = new Map(
    disk.log.effects
      .filter(({ type }) => type === 'flush')
      .map((it) => [keyOfCall(trial.lab.shapes, { ...it, call: 'fsync' }), it]),
  );
  const spare = new Map<string, Effect>();
  for (const [key, effect] of flushes) {
    const patch = { insertions: [], skipped: [...spare.keys(), key] };
    const { failure, isComplete } = await find({ ...trial, sites: true, patch }, () => true, Infinity, deadline);
    if (!failure && isComplete) spare.set(key, effect);
  }
  return Array.from(spare.values(), (effect) => stepOf(effect));
}
