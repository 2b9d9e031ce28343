import { isAtRest, type Trace } from '../histories/execute/trace.ts';

/** Where a step lies in a boot's log: `open`, an operation (with those that overlap it), or what runs between or after them. */
export interface StepSpan {
  readonly start: number;
  readonly end: number;
  readonly isOpening: boolean;
  /** Whether the caller was told that all is well. */
  readonly returned: boolean;
}

/** The step that made the effect before `stop`. */
export function stepAround(trace: Trace, stop: number): StepSpan {
  const { marks, start, disk } = trace;
  const borders = marks.filter((_, place) => isAtRest(trace, place) || isAtRest(trace, place + 1));
  const before = borders.findLast(({ at }) => at < stop);
  const after = borders.find(({ at }) => at >= stop);
  const outcome = marks.find(({ at }) => at >= stop)?.type;
  return {
    start: before?.at ?? start,
    end: after?.at ?? disk.log.effects.length,
    isOpening: !before,
    returned: before ? outcome === 'acknowledged' || after?.type === 'acknowledged' : outcome !== undefined,
  };
}
