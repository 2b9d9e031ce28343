/**
 * Sorts a failure by the look of its history. These are guesses, and no report tells them. They are here because ids hash
 * them and users' baselines hold ids, so what they answer may never change.
 */
import { nameOf, type Effect } from '../../faults/disk/effects.ts';
import type { Pattern } from '../../formats/report.ts';
import { hasDeviceLied } from '../../histories/execute/trace.ts';
import type { FailingHistory } from '../../histories/shrink/shrink.ts';
import { isStepFailure } from '../../model/observation.ts';
import { inodeOf, isAppend, isData } from '../calls.ts';
import { evidenceOf, type Evidence, type FaultedStep } from './evidence.ts';
import { show } from '../show.ts';

export interface Guess {
  readonly pattern: Pattern;
  readonly effect: Effect | undefined;
}

type Rule = (step: FaultedStep, evidence: Evidence) => Guess | undefined;

/** The most particular first. */
const RULES: readonly Rule[] = [
  acknowledgedEarly,
  trustedAfterKill,
  mishandledError,
  nameRemovedFirst,
  halfMadeStart,
  unfinishedFile,
  leftover,
  publishedUnflushed,
];

export async function guessPattern(history: FailingHistory): Promise<Guess> {
  const { kind, crash } = history.failure;
  if (kind === 'duplicated') return { pattern: 'applied twice', effect: undefined };
  if (hasDeviceLied(crash)) return { pattern: 'no checksum', effect: undefined };
  const evidence = await evidenceOf(history);
  for (const rule of RULES) {
    for (const step of evidence.steps) {
      const match = rule(step, evidence);
      if (match) return match;
    }
  }
  const { steps, lost, readSet } = evidence;
  const changes = steps.flatMap(({ done }) => done).filter((it) => isData(it) || it.type === 'name');
  const shown = changes.find((it) => readSet.saw(it) && evidence.settling(nameOf(it)));
  return { pattern: 'several steps', effect: shown ?? lost[0] ?? changes[0] };
}

/** The last acknowledged operation had made no call yet, and its write is what is missing. */
function acknowledgedEarly({ crash: { trace, cut } }: FaultedStep, { failure, normal }: Evidence): Guess | undefined {
  if (failure.kind !== 'lost' || failure.followUp || trace.after) return undefined;
  const marks = trace.marks.slice(0, cut.marks);
  const end = marks.findLast(({ type }) => type === 'acknowledged');
  const start = marks.findLast(({ type }) => type === 'began');
  if (!end || !start || (trace.injected && trace.injected.at < end.at)) return undefined;
  const effect = normal.slice(end.at).find(isData);
  const wrote = normal.slice(start.at, end.at).some((it) => isData(it) || it.type === 'name');
  return effect && !wrote && marks.at(-1) === end ? { pattern: 'acknowledged early', effect } : undefined;
}

/** A power cut took back what a killed boot had left in the page cache, and the next boot had built on. */
function trustedAfterKill({ crash: { trace } }: FaultedStep, { failure, lost }: Evidence): Guess | undefined {
  if (trace.after?.cut.crash !== 'kill' || trace.after.trace.injected) return undefined;
  const inherited = trace.disk.log.effects.slice(0, trace.start);
  const effect = lost.find((it) => inherited.includes(it));
  const isBuiltOn = failure.kind === 'lost' || trace.disk.log.effects.length > trace.start;
  return effect && isBuiltOn ? { pattern: 'unflushed state trusted', effect } : undefined;
}

/** The step went on after an I/O fault as if there had been none. */
function mishandledError({ struck: effect, done, returned }: FaultedStep): Guess | undefined {
  if (!effect) return undefined;
  const next = done.slice(done.indexOf(effect) + 1).filter(({ path }) => path === effect.path);
  if (!returned && !next.some((it) => it.type === 'name' && it.to !== undefined)) return undefined;
  if (effect.type === 'flush' && next[0]?.type === 'flush') return { pattern: 'fsync retried', effect };
  const last = done.slice(0, done.indexOf(effect) + 1).findLast((it) => it.path === effect.path && isAppend(it));
  const isRepeat = (it: Effect): boolean =>
    last?.type === 'write' && isAppend(it) && it.requested === last.requested && it.bytes.indexOf(last.bytes) === 0;
  if (next.some(isRepeat)) return { pattern: 'torn tail kept', effect };
  // libuv tries the rest of a short write once, and hides the error. Only a second refusal reached the subject.
  const heardError = effect.type !== 'write' || (next[1]?.type === 'refusal' && next[1].site === effect.site);
  return { pattern: heardError ? 'error ignored' : 'short write ignored', effect };
}

/** A name that recovery needs was taken away, to be given back a moment later. */
function nameRemovedFirst({ done }: FaultedStep, evidence: Evidence): Guess | undefined {
  const { present, readSet } = evidence;
  for (const effect of done) {
    if (effect.type !== 'name' || !effect.removed || present.has(effect.path)) continue;
    const back = evidence.settling(effect.path);
    const isMissed = readSet.sawName(effect.path) || (back && readSet.sawName(nameOf(back)));
    if (back && isMissed)
      return { pattern: back.call === 'create' ? 'overwrite in place' : 'unlink before rename', effect };
  }
  return undefined;
}

/** The first `open` makes several things, and a later one takes some of them for all. */
function halfMadeStart({ isOpening, done, struck, toCome }: FaultedStep, evidence: Evidence): Guess | undefined {
  const isLasting = (it: Effect): boolean => it.type === 'name' && !!it.added && !!evidence.settling(nameOf(it));
  const effect = done.find((it) => isLasting(it) && it.type === 'name' && !it.replaced);
  const isUnfinished = struck ?? toCome[0] ?? evidence.lost.find((it) => done.includes(it));
  if (!isOpening || !effect || !isUnfinished || !evidence.readSet.saw(effect)) return undefined;
  const isAlone = effect.call !== 'mkdir' && ![...done, ...toCome].some((it) => it !== effect && isLasting(it));
  return isAlone ? undefined : { pattern: 'half-made start', effect };
}

/** A file was being written under the name that recovery reads. */
function unfinishedFile(step: FaultedStep, evidence: Evidence): Guess | undefined {
  const { done, toCome, struck, later } = step;
  const { lost, readSet, logs, failure } = evidence;
  const isUnfinished = (effect: Effect): boolean =>
    struck?.path === effect.path || [...lost, ...toCome].some((it) => isData(it) && inodeOf(it) === inodeOf(effect));
  const changes = done.filter((it) => (isData(it) || it.call === 'create') && evidence.settling(it.path));
  const effect = changes.find((it) => isUnfinished(it) && readSet.saw(it));
  if (!effect) return undefined;

  const own = changes.filter(({ path }) => path === effect.path);
  const overwrite = own.find((it) => isData(it) && !isAppend(it));
  if (overwrite) return { pattern: 'overwrite in place', effect: overwrite };
  const extendsFile = (it: Effect): boolean => it.path === effect.path && isAppend(it) && it.sizeBefore > 0;
  const wasOpenedAgain = failure.followUp !== undefined || failure.within !== undefined;
  if (effect.call === 'create' && !logs.has(effect.path)) return { pattern: 'overwrite in place', effect };
  const pattern = wasOpenedAgain || later.some(extendsFile) ? 'torn tail kept' : 'torn append';
  return { pattern, effect: own.find(isAppend) ?? effect };
}

/** A temporary file or a lock outlived its step, and recovery or the next operation stumbled over it. */
function leftover({ crash: { trace, cut }, later }: FaultedStep, evidence: Evidence): Guess | undefined {
  const { present, readSet, failure } = evidence;
  const { observation } = failure;
  const temporaries = trace.disk.log.effects
    .slice(0, cut.effects)
    .filter((it) => it.type === 'name' && it.born && !evidence.settling(it.path));
  const text = isStepFailure(observation) ? observation.text : show(observation.value);
  const isReused = (effect: Effect): boolean => later.some((it) => isAppend(it) && inodeOf(it) === inodeOf(effect));
  const seen = temporaries.filter((it) => present.has(it.path) && readSet.sawName(it.path));
  const effect =
    seen.find((it) => text.includes(it.path)) ??
    seen.find((it) => readSet.sawContent(it)) ??
    temporaries.find((it) => isReused(it) && readSet.sawContent(it)) ??
    seen.find(() => isStepFailure(observation) && !observation.text.includes('ENOENT'));
  return effect && { pattern: 'leftover file', effect };
}

/** Something that a finished step had written, and never flushed, is gone. */
function publishedUnflushed({ done, toCome }: FaultedStep, { lost, readSet }: Evidence): Guess | undefined {
  const isPublished = (effect: Effect): boolean =>
    isData(effect) && done.some((it) => it.type === 'name' && it.to !== undefined && inodeOf(it) === inodeOf(effect));
  const effect = lost.find((it) => readSet.saw(it) && (isPublished(it) || ![...done, ...toCome].includes(it)));
  return effect && { pattern: 'missing flush', effect };
}
