import { Disk } from '../../faults/disk/disk.ts';
import type { BootSettings, Environment } from '../../faults/machine.ts';
import { installFs } from '../../simulator/fs/install.ts';
import { createMachine } from '../../simulator/machine.ts';

installFs();

/** Runs `body` as the `open` of one boot. */
export async function inBoot<T>(body: (environment: Environment) => T, settings: Partial<BootSettings> = {}) {
  const machine = createMachine({ open: body, apply() {}, read() {} }, { seed: 1 });
  const disk = settings.disk ?? Disk.empty();
  const before = disk.log.effects.length;
  const boot = machine.boot({ number: 1, ...settings, disk });
  try {
    const result = await boot.open();
    if (result.status !== 'returned') throw result.error ?? new Error(result.status);
    const effects = disk.log.effects.slice(before);
    const calls = effects.map(({ call, path }) => `${call} ${path}`);
    return {
      value: result.value as Awaited<T>,
      disk,
      effects,
      calls,
      warnings: Array.from(machine.caveats, ({ text }) => text),
    };
  } finally {
    boot.stop();
    await machine.dispose();
  }
}
