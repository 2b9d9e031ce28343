import type { Boot, BootSettings, Machine } from '../machine.ts';
import { Host } from './host.ts';
import { requireStrace } from './launch.ts';
import { RecordedBoot } from './recorded-boot.ts';
import { RecoveryBoot, RunMemory } from './recovery-boot.ts';

/** A machine that runs the scenario at `source` in a child process, on a real folder, under strace. */
export function createNativeMachine(source: URL, _options?: { readonly seed: number }): Machine {
  requireStrace();
  const host = new Host(source);
  const memory = new RunMemory();
  return {
    freshModules: false,
    warnings: new Set(),
    unsupported: ['enospc', 'eio', 'lost-flush'],
    boot: (settings: BootSettings): Boot =>
      settings.last && settings.peek
        ? new RecoveryBoot(host, memory, settings, settings.peek)
        : new RecordedBoot(host, settings),
    dispose: () => host.dispose(),
  };
}
