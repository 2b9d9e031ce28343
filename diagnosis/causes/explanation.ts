import type { Effect } from '../../faults/disk/effects.ts';
import type { Pattern } from '../../formats/report.ts';
import { callerOf, inodeOf, tellCall } from '../calls.ts';
import type { Lab } from '../experiments/lab.ts';
import type { WatchedRecovery } from '../experiments/watch-recovery.ts';
import type { Remedy } from './remedies.ts';

/** What experiments showed of a failure. */
export interface Explanation {
  readonly pattern: Pattern;
  /** The call at fault. */
  readonly effect: Effect | undefined;
  /** The smallest change with which the history passes. Nothing where the history itself says all. */
  readonly text: string | undefined;
  /** Where the pattern's own remedy does not fit. */
  readonly remedy?: Remedy | undefined;
  /** A remedy that names calls of this history. */
  readonly advice?: string | undefined;
  /** What tells this cause from others of its pattern, if that is not the call's stack. */
  readonly mark?: string | undefined;
  /** Set if the mark alone names the cause, since it shows under several patterns. */
  readonly isOneOfAKind?: boolean;
}

/** Such as `the rename to s.json (save.js:8)`. */
export function the({ effects }: Lab, effect: Effect): string {
  const isInside = effect.type === 'write' && effect.offset > 0;
  const path = isInside ? `${effect.path} at ${effect.offset}` : effect.path;
  return `the ${tellCall({ ...effect, path }, callerOf(effect, effects))}`;
}

/** Such as ` (load.js:4)`, for the line at which recovery reads the file of a call. */
export function whereRead({ reads }: WatchedRecovery, effect: Effect): string {
  const site = reads.get(inodeOf(effect) ?? 0);
  return site ? ` (${site})` : '';
}

export function capitalised(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}
