/**
 * The machine for programs that do not go through `node:fs`. The subject runs in a child process, on a real folder, under
 * strace, and its system calls become effects on the same disk that the simulator uses.
 *
 * A real process cannot be asked what it would do, so there are three kinds of boot. One that will be cut is recorded as it
 * runs. One into which an error may be injected plays back recordings. A last recovery runs on a guess at the crash state.
 */
import type { Boot, BootSettings, Machine, Traits } from '../../faults/machine.ts';
import { NativeHost } from './host.ts';
import { printsStacks, requireStrace } from './launch.ts';
import { nodeRunner } from './node-runner.ts';
import { PlaybackBoot } from './faults/playback-boot.ts';
import { RecordingCache } from './faults/recording-cache.ts';
import { RecordedBoot } from './recorded-boot.ts';
import { RecoveryBoot, RunMemory } from './recovery-boot.ts';
import { DeterminismCheck } from './determinism-check.ts';
import { shellRunner, type Commands } from './shell-runner.ts';
import type { Bind } from '../../faults/disk/binds.ts';
import type { Enclosure } from '../strace/call-context.ts';
import type { Runner } from './protocol.ts';
import type { Workspace } from './workspace.ts';

const TRAITS: Omit<Traits, 'recordsSites'> = {
  deterministic: false,
  inProcess: false,
  freshModules: false,
  injectsInEveryBoot: false,
  dir: undefined,
};

/**
 * A machine that runs the scenario at `source` in a child process, on a real folder, under strace. One that
 * `powercut exec` wrote comes with its commands, which need no Node.
 */
export function createNativeMachine(
  source: URL,
  scenario: { readonly timeout?: number | undefined; readonly promise?: unknown } = {},
  timeout: number | undefined = scenario.timeout,
  enclosure?: Enclosure,
): Machine {
  requireStrace();
  const commands = Reflect.get(scenario, Symbol.for('powercut.commands')) as Commands | undefined;
  const runnerIn = (workspace: Workspace): Runner =>
    commands ? shellRunner(commands, workspace) : nodeRunner(source, workspace, enclosure);
  // A promise of the scenario's own may well accept states that vary.
  const machine = machineOn(runnerIn, { timeout, mayVary: typeof scenario.promise === 'function' });
  return { ...machine, traits: { ...machine.traits, hasHome: enclosure !== undefined } };
}

interface RunnerOptions {
  readonly timeout: number | undefined;
  readonly mayVary?: boolean;
  /** Those of the runner's enclosure. */
  readonly binds?: readonly Bind[];
}

export function machineOn(
  runnerIn: (workspace: Workspace) => Runner,
  { timeout, mayVary, binds }: RunnerOptions,
): Machine {
  const recordsSites = printsStacks();
  const host = new NativeHost(runnerIn, timeout, binds);
  const { caveats } = host;
  const memory = new RunMemory();
  const recordings = new RecordingCache(host);
  const determinism = mayVary ? undefined : new DeterminismCheck(host);

  function boot(settings: BootSettings): Boot {
    const { disk, last, peek, operations } = settings;
    if (last && peek) return new RecoveryBoot(host, memory, settings, peek);
    const stacks = recordsSites && settings.sites === true;
    if (operations) return new PlaybackBoot(recordings, disk, operations, stacks);
    return new RecordedBoot(
      host,
      { ...settings, sites: stacks },
      settings.number === 1 && !disk.injector ? determinism : undefined,
    );
  }

  return { traits: { ...TRAITS, recordsSites }, caveats, boot, dispose: () => host.dispose() };
}
