/** Picks the machine for a scenario. This is the only place that knows which machines there are. */
import { CannotCheck } from '../base/cannot-check.ts';
import type { Machine, Subject } from '../faults/machine.ts';
import { setUp, type Harness } from '../histories/execute/harness.ts';
import { createMachine } from '../simulator/machine.ts';
import { stoppingSpins, type Watched } from '../simulator/watchdog/watch.ts';
import type { Settings } from './options.ts';
import { AS_A_MODULE, type Source } from './source.ts';

type MachineSettings = Pick<Settings, 'seed' | 'timeout'>;

// There is one simulated `dir`, so the checks of one process take turns.
let turn: Promise<unknown> = Promise.resolve();

/** Opens the scenario's machine, runs its `setup`, and hands both to `work`. After a spin, `work` starts again. */
export function withHarness<Result>(
  source: Source,
  settings: MachineSettings,
  work: (harness: Harness) => Promise<Result>,
): Promise<Result> {
  const attempt = async (watched: Watched): Promise<Result> => {
    const machine = watched(await machineFor(source, settings));
    try {
      return await work(await setUp(source.scenario, machine));
    } finally {
      await machine.dispose();
    }
  };
  // A native subject spins in a process of its own, which its machine times.
  const result = turn.then(() =>
    source.scenario.native ? attempt((machine) => machine) : stoppingSpins(settings.timeout, attempt),
  );
  turn = result.catch(() => {});
  return result;
}

async function machineFor({ scenario, url }: Source, { seed, timeout }: MachineSettings): Promise<Machine> {
  if (!scenario.native) return createMachine(url ?? (scenario as Subject), { seed, shared: scenario.shared });
  if (url) return (await import('../native/runner/machine.ts')).createNativeMachine(url, scenario, timeout);
  throw new CannotCheck('A native scenario runs in a child process, which cannot be handed an object.', AS_A_MODULE);
}
