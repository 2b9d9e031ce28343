import type { Disk } from '../../faults/disk/disk.ts';
import type { Effect } from '../../faults/disk/effects.ts';
import type { CallFailure, FallibleCall } from '../../faults/disk/injector.ts';
import type { Sites } from '../strace/sites.ts';
import type { RecordedCall } from './recorder.ts';

/** The effect, with the line that made it if its stack was printed. */
export function sited({ effect, call }: RecordedCall, sites: Sites): Effect {
  return call?.stack ? { ...effect, site: sites.of(call.stack) } : effect;
}

/** Lets the search pick a fault for a call that has been made already, among those that `reach` allows. */
export function offer(
  disk: Disk,
  effect: Effect,
  attempt: FallibleCall | undefined,
  reach: FallibleCall['reach'],
): CallFailure | undefined {
  disk.site = effect.site;
  return attempt && disk.injector?.({ ...attempt, reach });
}

/** Puts a recorded effect in the search's log. A flush can still be dropped, since the program never learns of that. */
export function handOn(disk: Disk, recorded: Effect, failure?: CallFailure): void {
  const isDropped = failure?.type === 'dropped' && recorded.type === 'flush';
  const effect: Effect = isDropped ? { ...recorded, outcome: 'dropped' } : recorded;
  disk.log.add(effect);
  disk.afterEffect?.(effect);
}
