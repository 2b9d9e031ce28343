/** Runs Node scripts on the simulated disk, each from its start to its exit, as `node SCRIPT` would. */
import { syncBuiltinESMExports } from 'node:module';
import { pathToFileURL } from 'node:url';
import type { Caveats } from '../base/caveats.ts';
import type { Actor } from '../faults/disk/actors.ts';
import type { BootSettings } from '../faults/machine.ts';
import { fsInstalling } from './fs/install.ts';
import { patchScriptStreams } from './fs/script-streams.ts';
import { siteIn } from './fs/sites.ts';
import { noteUser } from './kernel/user.ts';
import { withAliases, type Aliases } from './loader/aliases.ts';
import { ModuleSource } from './loader/module-source.ts';
import { bootStorage, liveBoot, setLiveBoot, type Layout } from './process/context.ts';
import { drive } from './process/drive.ts';
import { installRuntime } from './process/install.ts';
import { patchForScripts } from './process/patches/script.ts';
import { watchResources } from './process/resources.ts';
import { ScriptProcess, type Script, type StandardStreams } from './process/script-process.ts';
import { Timeouts } from './process/timeouts.ts';
import type { SimulatorHost } from './process/virtual-process.ts';

/** Node's status when the loop drains while the main module still awaits something. */
const UNSETTLED = 13;
const ABORTED = 134;

/** Picks a script's random numbers: the index of its operation, or the name of another step. */
type Step = string | number;

let isInstalled = false;

export class Scripts {
  readonly #host: SimulatorHost;
  readonly #sources = new Map<string, ModuleSource>();
  readonly #aliases: Aliases;
  readonly #unwatch: () => void;
  #running: ScriptProcess | undefined;

  constructor(seed: number, layout: Layout, caveats: Caveats, aliases: Aliases) {
    this.#aliases = aliases;
    install();
    noteUser();
    this.#host = { seed, freshModules: true, timeouts: new Timeouts(), caveats, layout, siteIn };
    this.#unwatch = watchResources();
  }

  /** Gives the exit status, or nothing if the script never ends. */
  async run(script: Script, step: Step, settings: BootSettings, streams: StandardStreams): Promise<number | undefined> {
    await this.#sourceOf(script);
    const running = this.start(settings);
    try {
      return await this.runIn(running, script, step, settings, streams);
    } finally {
      if (this.#running === running) this.stop();
    }
  }

  /** Makes a process that has yet to be given its script. */
  start(settings: BootSettings): ScriptProcess {
    const running = new ScriptProcess(this.#host, settings);
    const { clock } = running;
    // An earlier script of the same boot may have taken some time.
    clock.advanceTo((settings.disk.log.effects.at(-1)?.time ?? 0) - clock.origin);
    settings.disk.clock = (): number => clock.wall;
    this.#running = running;
    setLiveBoot(running);
    return running;
  }

  async runIn(
    running: ScriptProcess,
    script: Script,
    step: Step,
    settings: BootSettings,
    streams: StandardStreams,
  ): Promise<number | undefined> {
    const source = await this.#sourceOf(script);
    running.begin(script, streams);
    const actor: Actor = typeof step === 'number' ? { kind: 'operation', operation: step } : { kind: 'read' };
    running.beginStep({ number: running.number, step, stream: undefined }, actor);
    if (typeof step === 'number') running.clock.beginOperation(step, running.clock.origin);
    await live(running, () => source.load(running, settings));
    if (running.refusal) throw running.refusal;
    return running.ending?.status === 'hung' ? undefined : (running.status ?? ABORTED);
  }

  async #sourceOf({ file }: Script): Promise<ModuleSource> {
    const source =
      this.#sources.get(file) ?? new ModuleSource(withAliases(pathToFileURL(file), 'alias', this.#aliases), []);
    this.#sources.set(file, source);
    await fsInstalling();
    await source.prepare();
    return source;
  }

  /** Ends the script that runs, if a spin has kept `run` from doing that. */
  stop(): void {
    this.#running?.stop();
    if (liveBoot() === this.#running) setLiveBoot(undefined);
    this.#running = undefined;
  }

  /** Adds a caveat for anything that has outlived a run unseen. */
  audit(): void {
    for (const source of this.#sources.values()) source.audit();
  }

  dispose(): void {
    this.stop();
    for (const source of this.#sources.values()) source.dispose();
    this.#unwatch();
  }
}

function install(): void {
  installRuntime();
  if (isInstalled) return;
  isInstalled = true;
  patchForScripts();
  patchScriptStreams();
  syncBuiltinESMExports();
}

async function live(script: ScriptProcess, load: () => unknown): Promise<void> {
  const enter = (work: () => void): void => bootStorage.run(script, () => script.guard(work));
  const { loop } = script;
  const isDrained = (): boolean =>
    !loop.hasReadyWork && loop.jobs === 0 && !loop.hasOpenHandles && !loop.timers.keepsAlive;
  let isLoaded = false;
  enter(() => {
    void Promise.resolve(load()).then(
      () => (isLoaded = true),
      (error: unknown) => script.uncaught(error, 'uncaughtException'),
    );
  });
  await drive(script, isDrained);
  for (let turns = 0; script.alive && !script.refusal; turns++) {
    enter(() => process.emit('beforeExit', Number(process.exitCode ?? 0)));
    let gaveWork = false;
    await drive(script, () => isDrained() || !(gaveWork = true));
    if (!gaveWork) break;
    if (script.host.timeouts.firings.isSpent(turns)) script.end({ status: 'hung' });
  }
  if (!script.alive || script.refusal) return;
  if (!isLoaded) process.exitCode ??= UNSETTLED;
  enter(() => script.exit());
}
