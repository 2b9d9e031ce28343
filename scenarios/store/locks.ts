import type { Scenario } from '../../index.ts';
import type { Locks } from '../../storage/index.ts';

export type Environment = Parameters<Scenario['open']>[0];

/** The simulated kernel's locks. Every process on the disk sees them, and they end with their descriptor or process. */
export function simulatedLocks({ fs }: Environment): Locks {
  return { tryLock: Reflect.get(fs, Symbol.for('powercut.flock')) as Locks['tryLock'] };
}
