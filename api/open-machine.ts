/** Picks the machine for a scenario. This is the only place that knows which machines there are. */
import { CannotCheck } from '../base/cannot-check.ts';
import { bootingWith, StartOver, type Machine, type Subject } from '../faults/machine.ts';
import { systemOf } from '../faults/profiles.ts';
import { setUp, type Harness } from '../histories/execute/harness.ts';
import { aliasesIn } from '../simulator/loader/aliases.ts';
import { createMachine } from '../simulator/machine.ts';
import { stoppingSpins, type Watched } from '../simulator/watchdog/stop-spins.ts';
import type { Settings } from './options.ts';
import { AS_A_MODULE, type Source } from './source.ts';
import { ReachedHome, scenarioLayout } from '../simulator/process/layout.ts';
import { requestIn } from '../run/request.ts';

type MachineSettings = Pick<Settings, 'seed' | 'timeout' | 'fs'>;

// There is one simulated `dir`, so the checks of one process take turns.
let turn: Promise<unknown> = Promise.resolve();

/**
 * Opens the scenario's machine, runs its `setup`, and hands both to `work`. After a spin, a write to the real home folder
 * or a `StartOver`, `work` starts again.
 */
export function withHarness<Result>(
  source: Source,
  settings: MachineSettings,
  work: (harness: Harness) => Promise<Result>,
): Promise<Result> {
  const result = turn.then(() =>
    harnessed(source, settings, work).catch((error: unknown) => {
      if (!(error instanceof ReachedHome)) throw error;
      return harnessed({ ...source, home: true, reachedHome: error.path }, settings, work);
    }),
  );
  turn = result.catch(() => {});
  return result;
}

/** Like `withHarness`, but it waits for no turn, and leaves it to the caller to start over at home. */
export function harnessed<Result>(
  source: Source,
  settings: MachineSettings,
  work: (harness: Harness) => Promise<Result>,
): Promise<Result> {
  const attempt = async (watched: Watched): Promise<Result> => {
    const machine = watched(await machineFor(source, settings));
    if (source.reachedHome && !source.scenario.home)
      machine.caveats.add('home-switched-on', switchedOn(source.reachedHome));
    try {
      for (;;) {
        try {
          return await work(await setUp(source.scenario, machine));
        } catch (error) {
          if (!(error instanceof StartOver)) throw error;
        }
      }
    } finally {
      await machine.dispose();
    }
  };
  // A native subject spins in a process of its own, which its machine times.
  return source.scenario.native ? attempt((machine) => machine) : stoppingSpins(settings.timeout, attempt);
}

function switchedOn(path: string): string {
  return `The subject was about to write to ${path}, so the check started over with a simulated home folder. Set \`home: true\` to start so.`;
}

async function machineFor({ scenario, url, home }: Source, { seed, timeout, fs }: MachineSettings): Promise<Machine> {
  const system = systemOf(fs);
  const { processes = 1 } = scenario;
  if (processes > 1 && scenario.native) {
    throw new CannotCheck(
      '`processes` cannot go with `native`: only the simulator can pause a process at each call.',
      'Leave out one of them.',
    );
  }
  if (processes > 1 && !url)
    throw new CannotCheck(
      'With `processes`, each process loads the scenario anew, which an object cannot be.',
      AS_A_MODULE,
    );
  const request = requestIn(scenario);
  if (request && !(scenario.native && system)) {
    const machine = await (
      await import('../run/machine.ts')
    ).createRunMachine(request, seed, timeout, url ? aliasesIn(url) : new Map());
    return system ? bootingWith(machine, { system }) : machine;
  }
  if (!scenario.native) {
    const options = { seed, shared: scenario.shared, home };
    const machine =
      url && processes > 1
        ? (await import('../simulator/group/machine.ts')).createGroupMachine(url, options, processes, timeout)
        : createMachine(url ?? (scenario as Subject), options);
    return system ? bootingWith(machine, { system }) : machine;
  }
  if (system) {
    throw new CannotCheck(
      `A native program makes Linux's calls here, which say nothing of what it does on ${fs.name}.`,
      'Choose `posix` or a Linux filesystem.',
    );
  }
  const enclosure = home ? { binds: [], refusalOf: scenarioLayout(true, undefined).refusalOf } : undefined;
  if (url) return (await import('../native/runner/machine.ts')).createNativeMachine(url, scenario, timeout, enclosure);
  throw new CannotCheck('A native scenario runs in a child process, which cannot be handed an object.', AS_A_MODULE);
}
