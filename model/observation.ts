import type { State } from './state.ts';

export type StepName = 'setup' | 'open' | 'read' | 'apply' | 'close';

/** A step that did not return. It is plain data, so that a cache can keep it without keeping its boot. */
export interface StepFailure {
  readonly step: StepName;
  readonly hung: boolean;
  /** Such as `open threw SyntaxError: ...`. */
  readonly text: string;
}

/** What came of opening and reading. */
export type Observation = State | StepFailure;

export function isStepFailure(observation: Observation): observation is StepFailure {
  return 'step' in observation;
}

/** Any two failures count as alike, since their messages may hold temporary names. */
export function areAlike(a: Observation, b: Observation): boolean {
  if (isStepFailure(a) || isStepFailure(b)) return isStepFailure(a) && isStepFailure(b);
  return a.key === b.key;
}
