/**
 * A finding's id is a digest of the kind of failure, the look of its history and the shapes of its paths. Baselines hold
 * ids, so it does not depend on what diagnosis tells, which may get better. It is coarse: see harmed-paths.ts.
 */
import { digestOf } from '../../base/digest.ts';
import type { Flush } from '../../formats/report.ts';
import { lossesOf } from '../../histories/execute/losses.ts';
import { hasDeviceLied, isAtRest } from '../../histories/execute/trace.ts';
import { signatureOf } from '../../histories/search/signature.ts';
import type { FailingHistory } from '../../histories/shrink/shrink.ts';
import type { Repair } from '../flush-repair.ts';
import { guessPattern } from './guesses.ts';

/** The results of the experiments that an id depends on. */
export interface Facts {
  readonly isRace: boolean;
  readonly failsAnyRestart: () => Promise<boolean>;
  readonly repair: Repair | undefined;
  /** Whether flush repair had the time that it needed. */
  readonly wasTried: boolean;
}

export interface Naming {
  readonly id: string;
  /** The first release told failures with the same `line` under one id, so a baseline may hold only that. */
  readonly line: string | undefined;
}

export function idOf(key: string): string {
  return digestOf(key).slice(0, 10);
}

export async function namingOf(history: FailingHistory, facts: Facts): Promise<Naming> {
  const { harness } = history.executor;
  const { failure } = history;
  const { kind, crash } = failure;
  const { repair } = facts;
  const named = (key: string, line?: string): Naming => ({
    id: idOf(`${kind} ${key}`),
    line: harness.shapes.sitesTellCalls ? line : undefined,
  });
  const byLosses = (flushes: readonly Flush[]): Naming =>
    named(signatureOf(harness, failure).causes.join(), lineOf(flushes));
  if (facts.isRace) return named('race');

  const isProven = repair !== undefined && !hasDeviceLied(crash);
  const mayMoveDamage = repair?.sawOthers && !isAtRest(crash.trace, crash.cut.marks) && kind !== 'lost';
  if (isProven && !mayMoveDamage) return byLosses(repair.flushes);
  const { pattern, effect } = await guessPattern(history);
  if (isProven && pattern !== 'overwrite in place' && pattern !== 'unlink before rename')
    return byLosses(repair.flushes);

  const isUntried = !facts.wasTried && lossesOf(failure).length > 0;
  const mayLackFlush = isUntried && (kind === 'lost' || pattern === 'several steps' || pattern === 'missing flush');
  if (mayLackFlush && repair) return byLosses(repair.flushes);
  if ((mayLackFlush || pattern !== 'acknowledged early') && (await facts.failsAnyRestart()))
    return named('not restored');
  if (mayLackFlush) return byLosses([]);
  const subject =
    pattern === 'error ignored' ? String(effect?.type === 'flush') : harness.shapes.of(effect?.path ?? '');
  return named(`${pattern} ${subject}`, effect?.site && `${pattern} ${effect.site}`);
}

function lineOf(flushes: readonly Flush[]): string | undefined {
  const sites = flushes.map(({ after, target }) => (after.site ? `${target} ${after.call} ${after.site}` : ''));
  return sites.length > 0 && sites.every(Boolean) ? sites.sort().join() : undefined;
}
