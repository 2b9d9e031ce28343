import { Disk } from '../../faults/disk/disk.ts';
import type { Machine } from '../../faults/machine.ts';
import type { Behaviour } from '../../model/scenario.ts';
import { withBoot } from './running-boot.ts';
import { RecoveryCache } from './recovery-cache.ts';
import { Shapes } from './shapes.ts';

/** A scenario on its machine, after `setup`. All the workloads of a check share it. */
export interface Harness {
  readonly scenario: Behaviour;
  readonly machine: Machine;
  /** The disk as `setup` left it. */
  readonly prepared: Disk;
  readonly cache: RecoveryCache;
  readonly shapes: Shapes;
  /** Set once an operation was seen to expire before background work comes to rest. States are then learned at once. */
  expiresSoon?: true;
}

export async function setUp(scenario: Behaviour, machine: Machine): Promise<Harness> {
  const prepared = machine.firstDisk?.() ?? (machine.traits.hasHome ? Disk.withHome() : Disk.empty());
  await withBoot(machine, { disk: prepared, number: 0 }, async (boot) => {
    const failure = (await boot.setup()) ?? (await boot.close('setup'));
    if (failure) throw boot.refusalFor(failure);
  });
  return {
    scenario,
    machine,
    prepared,
    cache: new RecoveryCache(),
    shapes: new Shapes(prepared, machine.traits.inProcess),
  };
}
