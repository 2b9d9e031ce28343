import type { Boot } from '../../faults/machine.ts';
import { copyOf } from '../../model/state.ts';
import type { Workload } from '../input/workload.ts';
import type { Unreturned } from './observation.ts';

/** Applies the operations at these places one by one. Gives the first result that is not a return, if any. */
export async function applyEach(
  boot: Boot,
  workload: Workload,
  places: readonly number[],
): Promise<Unreturned | undefined> {
  let started = 0;
  let failure: Unreturned | undefined;
  await boot.apply({
    concurrency: 1,
    next: () => (failure || started === places.length ? undefined : entry(workload, places[started++]!)),
    ended: (_, result) => {
      if (result.status !== 'returned') failure = result;
    },
  });
  return failure;
}

/** The subject gets a copy, so that it cannot change an operation for later boots. */
export function entry({ ids, operations }: Workload, place: number): { index: number; operation: unknown } {
  return { index: ids[place]!, operation: copyOf(operations[place]) };
}
