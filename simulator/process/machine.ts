import { Caveats } from '../../base/caveats.ts';
import { noteUser } from '../kernel/user.ts';
import type { Boot, BootSettings, Machine, Subject } from '../../faults/machine.ts';
import { isOwnModule } from '../loader/own.ts';
import { VirtualBoot } from './boot.ts';
import { installRuntime } from './install.ts';
import { moduleSource } from './module-source.ts';
import { Patience } from './patience.ts';
import { watchResources } from './resources.ts';
import type { Host } from './virtual-process.ts';

export interface MachineOptions {
  readonly seed: number;
  /** Packages that are loaded once, and so keep their state across a reboot. */
  readonly shared?: readonly string[] | undefined;
}

/** A machine in this process. Given a URL, it loads the scenario's modules anew at each boot. */
export function createMachine(source: Subject | URL, options: MachineOptions): Machine {
  installRuntime();
  const freshModules = source instanceof URL && !isOwnModule(source);
  const host: Host = { seed: options.seed, freshModules, patience: new Patience(), caveats: new Caveats() };
  const subjects =
    source instanceof URL
      ? moduleSource(source, options.shared ?? [])
      : { prepare: (): undefined => undefined, load: (): Subject => source };
  return {
    freshModules,
    caveats: host.caveats,
    boot: (settings: BootSettings): Boot => {
      if (!settings.last) noteUser();
      return new VirtualBoot(host, subjects, settings);
    },
    dispose: watchResources(),
  };
}
