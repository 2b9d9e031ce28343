/** What is wrong with a shrunk history, and what to do about it: the flushes that were proven, or else a pattern. */
import type { CallStep, Finding, Flush } from '../formats/report.ts';
import { lossesOf } from '../histories/execute/losses.ts';
import { hasDeviceLied, isAtRest } from '../histories/execute/trace.ts';
import { signatureOf } from '../histories/search/signature.ts';
import type { FailingHistory } from '../histories/shrink/shrink.ts';
import type { Repair } from './flush-repair.ts';
import { matchPattern, REMEDIES, remedyOn } from './patterns.ts';
import { stepOf } from './timeline.ts';

export const NO_FAULT_NEEDED = { race: 'when operations overlap', 'not restored': 'after any restart' } as const;

const NAMING_CALLS = ['create', 'link', 'rename'];

export interface Cause extends Pick<Finding, 'pattern' | 'fix' | 'flushes'> {
  /** Names it by kind and files. A finding's id is a digest of this, and baselines hold ids, so it may never change. */
  readonly key: string;
  /** Names it by the lines to change. */
  readonly place: string | undefined;
  /** Ends the summary, in place of the faults. */
  readonly when?: string;
}

export function faultlessCause({ failure }: FailingHistory, pattern: keyof typeof NO_FAULT_NEEDED): Cause {
  const fix = `no flush helps: ${pattern}, which needs no fault. ${REMEDIES[pattern]}`;
  return { pattern, fix, flushes: [], key: `${failure.kind} ${pattern}`, place: undefined };
}

/** `wasTried` if flush repair had the time that it needed. */
export async function causeOf(history: FailingHistory, repair: Repair | undefined, wasTried: boolean): Promise<Cause> {
  const { executor, failure } = history;
  const { kind } = failure;
  if (repair && !hasDeviceLied(failure.crash) && !(await movesDamage(history, repair))) {
    return missingFlushes(
      history,
      repair.flushes,
      `${repair.flushes.map(tellFlush).join(', and ')}. ${tellProof(repair)}`,
    );
  }
  const { pattern, effect } = await matchPattern(history);
  const isUntried = !wasTried && lossesOf(failure).length > 0;
  if (isUntried && (kind === 'lost' || pattern === 'several steps' || pattern === 'missing flush')) {
    const fix = 'flush what was lost before acknowledging. There was no time to prove where.';
    return missingFlushes(history, repair?.flushes ?? [], fix);
  }
  const at = effect ? `, at the ${tellCall(stepOf(effect))}` : '';
  const isAboutFlushes = pattern === 'missing flush' || pattern === 'unflushed state trusted';
  const flushes = isUntried ? 'was tried' : isAboutFlushes ? 'was proven' : 'helps';
  const fix = `no flush ${flushes}: ${pattern}${at}. ${remedyOn(executor.model.rules, pattern)}`;
  // One handler usually swallows the errors of several calls, and the other patterns show at several calls on one file.
  const subject =
    pattern === 'error ignored' ? String(effect?.type === 'flush') : executor.harness.shapes.of(effect?.path ?? '');
  const place = effect?.site && `${pattern} ${effect.site}`;
  return { pattern, fix, flushes: [], key: `${kind} ${pattern} ${subject}`, place };
}

function missingFlushes({ executor, failure }: FailingHistory, flushes: readonly Flush[], fix: string): Cause {
  const key = `${failure.kind} ${signatureOf(executor.harness, failure).causes.join()}`;
  const sites = flushes.map(({ after, target }) => (after.site ? `${target} ${after.call} ${after.site}` : ''));
  const place = sites.length > 0 && sites.every(Boolean) ? sites.sort().join() : undefined;
  const pattern = flushes.some(({ atOpen }) => atOpen) ? 'unflushed state trusted' : 'missing flush';
  return { pattern, fix, flushes, key, place };
}

/** Inside an update that destroys the old version first, a flush only trades one kind of damage for another. */
async function movesDamage(history: FailingHistory, { sawOthers }: Repair): Promise<boolean> {
  const { crash, kind } = history.failure;
  if (!sawOthers || isAtRest(crash.trace, crash.cut.marks) || kind === 'lost') return false;
  const { pattern } = await matchPattern(history);
  return pattern === 'overwrite in place' || pattern === 'unlink before rename';
}

function tellCall({ call, path, to, site }: CallStep): string {
  return `${call} ${to ? `to ${to}` : `of ${path}`}${site ? ` (${site})` : ''}`;
}

function tellFlush({ target, path, after, atOpen }: Flush): string {
  if (target === 'file' && NAMING_CALLS.includes(after.call) && !atOpen)
    return `open ${path} with 'r+' and fsync it after the ${tellCall(after)}`;
  if (atOpen)
    return `fsync the ${target}${path === '.' ? '' : ` ${path}`} when opening, since a kill can follow the ${tellCall(after)}`;
  return `fsync the ${target}${target === 'directory' && path !== '.' ? ` ${path}` : ''} after the ${tellCall(after)}`;
}

function tellProof({ flushes, recoveries, isComplete, sawOthers }: Repair): string {
  const them = flushes.length === 1 ? 'it' : 'them';
  const count = `${isComplete ? 'all' : 'the first'} ${recoveries} recoveries`;
  return sawOthers
    ? `With ${them}, this finding is gone from ${count}; others remain.`
    : `With ${them}, ${count} pass.`;
}
