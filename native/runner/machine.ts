/**
 * The machine for programs that do not go through `node:fs`. The subject runs in a child process, on a real folder, under
 * strace, and its system calls become effects on the same disk that the simulator uses.
 *
 * A real process cannot be asked what it would do, so there are three kinds of boot. One that will be cut is recorded as it
 * runs. One into which an error may be injected plays back recordings. A last recovery runs on a guess at the crash state.
 */
import type { Boot, BootSettings, Machine, Traits } from '../../faults/machine.ts';
import { NativeHost } from './host.ts';
import { requireStrace } from './launch.ts';
import { nodeRunner } from './node-runner.ts';
import { PlaybackBoot, RecordingCache } from './playback-boot.ts';
import { RecordedBoot } from './recorded-boot.ts';
import { RecoveryBoot, RunMemory } from './recovery-boot.ts';
import { DeterminismCheck } from './determinism-check.ts';
import { shellRunner, type Commands } from './shell-runner.ts';

const TRAITS: Traits = {
  deterministic: false,
  inProcess: false,
  freshModules: false,
  injectsInEveryBoot: false,
  recordsSites: false,
  dir: undefined,
};

const PLAIN_ERRORS_ONLY =
  'Under strace, enospc and eio fail single calls of the first boot. Short writes, and a disk that stays full, did not run.';

/**
 * A machine that runs the scenario at `source` in a child process, on a real folder, under strace. One that
 * `powercut exec` wrote comes with its commands, which need no Node.
 */
export function createNativeMachine(
  source: URL,
  scenario: { readonly timeout?: number | undefined; readonly promise?: unknown } = {},
  timeout: number | undefined = scenario.timeout,
): Machine {
  requireStrace();
  const commands = Reflect.get(scenario, Symbol.for('powercut.commands')) as Commands | undefined;
  const host = new NativeHost(
    (workspace) => (commands ? shellRunner(commands, workspace) : nodeRunner(source, workspace)),
    timeout,
  );
  const { caveats } = host;
  const memory = new RunMemory();
  const recordings = new RecordingCache(host, caveats);
  // A promise of the scenario's own may well accept states that vary.
  const determinism = typeof scenario.promise === 'function' ? undefined : new DeterminismCheck(host);

  function boot(settings: BootSettings): Boot {
    const { disk, last, peek, operations } = settings;
    if (last && peek) return new RecoveryBoot(host, memory, settings, peek);
    if (operations) {
      caveats.add('native-plain-errors', PLAIN_ERRORS_ONLY);
      return new PlaybackBoot(recordings, disk, operations);
    }
    const { injector } = disk;
    // A flush can still be dropped, since the program never learns of that.
    if (injector) disk.injector = (call) => injector({ ...call, reach: 'none' });
    return new RecordedBoot(host, settings, settings.number === 1 && !injector ? determinism : undefined);
  }

  return { traits: TRAITS, caveats, boot, dispose: () => host.dispose() };
}
