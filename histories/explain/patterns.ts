import type { Effect } from '../../faults/disk/effects.ts';
import type { Pattern } from '../report.ts';
import { isTrouble } from '../run/observation.ts';
import { crashesUpTo, isWeak, type Crash, type Failure } from '../run/stage.ts';
import { lossesOf } from './clues.ts';

/** A known way to go wrong, and the call that shows it. */
export interface Diagnosis {
  readonly pattern: Pattern;
  readonly effect: Effect | undefined;
}

export const REMEDIES: Readonly<Record<Exclude<Pattern, 'missing flush'>, string>> = {
  'overwrite in place': 'Write a temporary file, fsync it, rename it over the old one, and fsync the directory.',
  'unlink before rename': 'Drop the unlink: rename replaces its target atomically.',
  'short write ignored': 'A write can take fewer bytes than it was given. Loop until all are written, or fail.',
  'fsync retried':
    'A failed fsync marks the pages clean, so a later one succeeds and writes nothing. Write the data again, or stop and recover.',
  'error ignored': 'Let the operation fail when this call does, and acknowledge nothing that depends on it.',
  'torn tail kept':
    'Cut the file back to its last whole record before the next append: when opening, and after a failed write.',
  'torn append': 'Give each record a length and a checksum, and have recovery drop a damaged tail.',
  'leftover file': 'Have recovery ignore or remove what an interrupted operation leaves behind.',
  'no checksum': 'Store a checksum with the data, and refuse to open when it does not match.',
  'acknowledged early': 'Await the write before returning, or check with `promise: "atomic"`.',
  'applied twice': "Record the operation's identity in the same atomic step as its effect, and skip what is recorded.",
  'several steps':
    'Make one atomic step, such as a rename, the commit point, and have recovery ignore all that came before it.',
};

/** Names the pattern of a failure that no flush removes. */
export function diagnose(failure: Failure): Diagnosis {
  const { crash, kind } = failure;
  const crashes = crashesUpTo(crash);
  const struck = crashes.find(({ stage }) => stage.strike);
  if (isWeak(crash)) return { pattern: 'no checksum', effect: undefined };
  if (kind === 'duplicated') return { pattern: 'applied twice', effect: undefined };
  const byFault = struck && diagnoseFault(struck);
  if (byFault) return byFault;

  const lost = lossesOf(failure).map(({ effect }) => effect);
  const wroteAgain = failure.followUp !== undefined || failure.within !== undefined || crashes.length > 1;
  for (const interrupted of struck ? [struck] : crashes.toReversed()) {
    const byShape = namedLeftover(interrupted, failure) ?? diagnoseShape(interrupted, lost, wroteAgain);
    if (byShape) return byShape;
  }
  const { stage, cut } = crash;
  const isAtRest = stage.standings[cut.marks]!.inFlight.length === 0;
  if (isAtRest && kind === 'lost' && !struck)
    return { pattern: 'acknowledged early', effect: stage.disk.log.effects[cut.effects] };
  return { pattern: 'several steps', effect: lost[0] ?? stage.disk.log.effects[cut.effects - 1] };
}

function diagnoseFault({ stage, cut }: Crash): Diagnosis | undefined {
  const { at } = stage.strike!;
  const effects = stage.disk.log.effects.slice(at, cut.effects).filter(({ call }) => call !== 'revert');
  const [effect, ...later] = effects as [Effect, ...Effect[]];
  const ended = stage.marks.find((mark) => mark.at > at && (mark.type === 'acknowledged' || mark.type === 'failed'));
  const wasAcknowledged = ended?.type === 'acknowledged';
  const next = later.filter((it) => 'inode' in effect && 'inode' in it && it.inode === effect.inode);
  if (effect.type === 'flush' && next.some((it) => it.type === 'flush')) return { pattern: 'fsync retried', effect };
  if (effect.type === 'write' && wasAcknowledged) return { pattern: 'short write ignored', effect };
  if (effect.type === 'write' && next.some((it) => it.type === 'name' && it.to))
    return { pattern: 'short write ignored', effect };
  if (effect.type === 'write' && next.some((it) => it.type === 'write' && it.offset > effect.offset)) {
    return { pattern: 'torn tail kept', effect };
  }
  return wasAcknowledged ? { pattern: 'error ignored', effect } : undefined;
}

/** A temporary file that was there at the cut, and that the subject's own error complains of, as of a stale lock. */
function namedLeftover({ stage, cut }: Crash, { observation }: Failure): Diagnosis | undefined {
  if (!isTrouble(observation) || !/exist/i.test(observation.text)) return undefined;
  const log = stage.disk.log.effects;
  const isRemovedLater = ({ path }: Effect): boolean =>
    log.slice(cut.effects).some((it) => it.type === 'name' && it.removed && it.path === path);
  const effect = log
    .slice(stage.start, cut.effects)
    .findLast((it) => it.type === 'name' && it.born && observation.text.includes(`/${it.path}`) && isRemovedLater(it));
  return effect && { pattern: 'leftover file', effect };
}

/** Looks at the calls of the operation that was cut short. */
function diagnoseShape({ stage, cut }: Crash, lost: readonly Effect[], wroteAgain: boolean): Diagnosis | undefined {
  const log = stage.disk.log.effects;
  const stop = stage.strike ? stage.strike.at + 1 : cut.effects;
  const began = stage.marks.findLast(({ type, at }) => type === 'began' && at < stop)?.at ?? stage.start;
  const ended = stage.marks.find(({ type, at }) => type !== 'began' && at >= stop)?.at ?? log.length;
  const [done, toCome] = [log.slice(began, stop), log.slice(stop - 1, ended)];
  const renames = toCome.filter((it) => it.type === 'name' && it.added && it.removed);

  const unlink = done.find(
    (it) => it.call === 'unlink' && renames.concat(done).some((other) => other.type === 'name' && other.to === it.path),
  );
  if (unlink) return { pattern: 'unlink before rename', effect: unlink };
  const isTemporary = ({ path }: Effect): boolean =>
    log.slice(began, ended).some((it) => it.type === 'name' && it.removed && it.path === path);
  const changes = [...lost, ...done.toReversed()].filter(
    (it) => it.type === 'write' || it.type === 'resize' || it.call === 'create',
  );
  const inPlace = changes.filter((it) => !isTemporary(it));
  const isAppend = (it: Effect): boolean => it.type === 'write' && it.offset >= it.sizeBefore;
  const overwrite = inPlace.find((it) => !isAppend(it) && it.call !== 'create' && it.path === inPlace[0]!.path);
  if (overwrite) return { pattern: 'overwrite in place', effect: overwrite };

  const [latest] = inPlace;
  const isUnfinished =
    latest && (lost.includes(latest) || stage.strike || toCome.slice(1).some((it) => it.path === latest.path));
  if (isUnfinished) {
    const isLog = log.some((it) => it.path === latest.path && it.type === 'write' && it.sizeBefore > 0 && isAppend(it));
    if (wroteAgain && isAppend(latest)) return { pattern: 'torn tail kept', effect: latest };
    return { pattern: isLog ? 'torn append' : 'overwrite in place', effect: latest };
  }
  const leftover = done.find((it) => it.type === 'name' && it.born && isTemporary(it));
  return leftover && { pattern: 'leftover file', effect: leftover };
}
