import { fileURLToPath } from 'node:url';
import { Disk } from '../../faults/disk/disk.ts';
import { scenarioLayout } from '../process/layout.ts';
import { Caveats } from '../../base/caveats.ts';
import { installRuntime } from '../process/install.ts';
import { ModuleSource } from './module-source.ts';
import { Timeouts } from '../process/timeouts.ts';
import { watchResources } from '../process/resources.ts';
import { runStep } from '../process/step.ts';
import { VirtualProcess } from '../process/virtual-process.ts';
import { cannotLoad } from './load-error.ts';

export interface LoadOptions {
  readonly seed?: number | undefined;
  /** Packages that are loaded once, by Node. */
  readonly shared?: readonly string[] | undefined;
  /** Whether it gets a simulated home, which is thrown away. */
  readonly home?: boolean | undefined;
}

/** A module's default export, evaluated in a boot of its own: no timer or exit hook of the module outlives the call. */
export async function loadDefault(url: URL, options: LoadOptions = {}): Promise<unknown> {
  installRuntime();
  const source = new ModuleSource(url, options.shared ?? []);
  await source.prepare();
  const layout = scenarioLayout(options.home ?? false, fileURLToPath(url));
  const host = {
    layout,
    seed: options.seed ?? 0,
    freshModules: true,
    timeouts: new Timeouts(),
    caveats: new Caveats(),
  };
  const process = new VirtualProcess(host, options.home ? { disk: Disk.withHome(), number: 0 } : undefined);
  const unwatch = watchResources();
  try {
    const result = await runStep(process, 'open', () => source.load(process));
    if (result.status === 'returned') return result.value;
    throw cannotLoad(url, result.status === 'hung' ? new Error('Its top-level await never ends.') : result.error);
  } finally {
    process.stop();
    source.dispose();
    unwatch();
  }
}
