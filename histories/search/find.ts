import type { Failure } from '../run/stage.ts';
import type { Trial } from '../run/trial.ts';
import type { Pace } from './pace.ts';
import { searchWorkload } from './schedule.ts';

/** A limit in real time that several short searches share. */
export interface Deadline {
  readonly pace: Pace;
  readonly seconds: number;
  readonly signal?: AbortSignal | undefined;
}

export function isPast({ pace, seconds, signal }: Deadline): boolean {
  return pace.seconds >= seconds || signal?.aborted === true;
}

export interface Found {
  readonly failure: Failure | undefined;
  /** Whether every state was visited. */
  readonly isComplete: boolean;
  /** Whether a failure of some other sort was seen. */
  readonly sawOthers: boolean;
  readonly states: number;
}

/** A short search for the first failure of one sort. */
export async function find(
  trial: Trial,
  wanted: (failure: Failure) => boolean,
  most: number,
  deadline: Deadline,
): Promise<Found> {
  let failure: Failure | undefined;
  let [sawOthers, states] = [false, 0];
  const mayGoOn = (): boolean | Promise<boolean> =>
    deadline.pace.check(() => !failure && states < most && !isPast(deadline));
  const { isComplete } = await searchWorkload(trial, {
    mayGoOn,
    roundEnded: () => true,
    visited: ({ verdict, isNew }) => {
      if (isNew && verdict !== 'void') states++;
      if (typeof verdict !== 'string' && wanted(verdict)) failure = verdict;
      else if (typeof verdict !== 'string') sawOthers = true;
      return mayGoOn();
    },
  });
  return { failure, isComplete, sawOthers, states };
}
