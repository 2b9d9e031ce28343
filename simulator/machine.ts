/**
 * The simulator runs a subject in this process. Node's own functions are patched once, and each asks which boot is
 * calling: inside one it gets that boot's disk, clock and randomness, and outside it behaves as ever. The folders
 * build on each other in this order: kernel, process, loader, fs, watchdog, group.
 */
import { fileURLToPath } from 'node:url';
import { Caveats, type Caveat } from '../base/caveats.ts';
import { noteUser } from './kernel/user.ts';
import type { Boot, BootSettings, Machine, Subject } from '../faults/machine.ts';
import { fsInstalling } from './fs/install.ts';
import { siteIn } from './fs/sites.ts';
import { isOwnModule } from './loader/own.ts';
import { type SubjectSource, VirtualBoot } from './process/boot.ts';
import { nativeCodeBehind, watchLoadedSqlite } from './process/addons.ts';
import { DIR } from './process/context.ts';
import { installRuntime } from './process/install.ts';
import { ModuleSource } from './loader/module-source.ts';
import { Timeouts } from './process/timeouts.ts';
import { watchResources } from './process/resources.ts';
import type { SimulatorHost } from './process/virtual-process.ts';
import { scenarioLayout } from './process/layout.ts';

export interface MachineOptions {
  readonly seed: number;
  /** Packages that are loaded once, and so keep their state across a reboot. */
  readonly shared?: readonly string[] | undefined;
  readonly home?: boolean | undefined;
}

/** Whoever reads these gets those too that only a last look at the global objects can find. */
class AuditedCaveats extends Caveats {
  readonly #modules: ModuleSource | undefined;

  constructor(modules: ModuleSource | undefined) {
    super();
    this.#modules = modules;
  }

  override [Symbol.iterator](): Iterator<Caveat> {
    this.#modules?.audit();
    return super[Symbol.iterator]();
  }
}

/** A machine in this process. Given a URL, it loads the scenario's modules anew at each boot. */
export function createMachine(source: Subject | URL, options: MachineOptions): Machine {
  installRuntime();
  watchLoadedSqlite();
  const freshModules = source instanceof URL && !isOwnModule(source);
  const hasHome = options.home ?? false;
  const layout = scenarioLayout(hasHome, source instanceof URL ? fileURLToPath(source) : undefined);
  const modules = source instanceof URL ? new ModuleSource(source, options.shared ?? []) : undefined;
  const subjects: SubjectSource = {
    prepare: () => fsInstalling()?.then(() => modules?.prepare()) ?? modules?.prepare(),
    load: (process, settings) => (modules ? modules.load(process, settings) : (source as Subject)),
  };
  const caveats = new AuditedCaveats(modules);
  const host: SimulatorHost = { seed: options.seed, freshModules, timeouts: new Timeouts(), caveats, layout, siteIn };
  const unwatch = watchResources();
  return {
    traits: {
      deterministic: true,
      inProcess: true,
      freshModules,
      injectsInEveryBoot: true,
      recordsSites: true,
      nativeCodeBehind: (error) => nativeCodeBehind(host.caveats, error),
      dir: DIR,
      hasHome,
    },
    caveats,
    prepare: () => subjects.prepare(),
    hasShownTime: () => host.hasShownTime === true,
    boot: (settings: BootSettings): Boot => {
      if (!settings.last) noteUser();
      return new VirtualBoot(host, subjects, settings);
    },
    dispose(): void {
      modules?.dispose();
      unwatch();
    },
  };
}
