import type { Stage } from '../run/stage.ts';

/** A stretch of a boot's log: `open`, an operation (with those that overlap it), or what runs between or after them. */
export interface Stretch {
  readonly start: number;
  readonly end: number;
  readonly isOpening: boolean;
  /** Whether the caller was told that all is well. */
  readonly returned: boolean;
}

/** The step that made the effect before `stop`. */
export function stepAround({ marks, standings, start, disk }: Stage, stop: number): Stretch {
  const isAtRest = (place: number): boolean => standings[place]!.inFlight.length === 0;
  const borders = marks.filter((_, place) => isAtRest(place) || isAtRest(place + 1));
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
