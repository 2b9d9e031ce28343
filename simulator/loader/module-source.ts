import { present } from '../../base/invariant.ts';
import type { Subject, Awaitable, BootSettings } from '../../faults/machine.ts';
import type { SubjectSource } from '../process/boot.ts';
import { GlobalsGuard } from '../process/globals/guard.ts';
import type { VirtualProcess } from '../process/virtual-process.ts';
import { isOwnModule } from './own.ts';
import type { Program } from './program.ts';
import { ScriptProcess } from '../process/script-process.ts';

/** The default export of a module, evaluated anew for each boot. What a boot does to global objects ends with it. */
export class ModuleSource implements SubjectSource {
  readonly #url: URL;
  readonly #shared: readonly string[];
  #program: Program | undefined;
  #guard: GlobalsGuard | undefined;

  constructor(url: URL, shared: readonly string[]) {
    this.#url = url;
    this.#shared = shared;
  }

  prepare(): Promise<void> | undefined {
    return this.#program ? undefined : this.#compile();
  }

  /** Without settings the module is only being loaded, for its model and operations. */
  load(process: VirtualProcess, settings?: BootSettings): Awaitable<Subject> {
    const guard = this.#guard;
    if (guard && process.alive) {
      guard.beginBoot(kindOf(settings), process.caveats);
      process.onStop(() => {
        if (process.hasListened) guard.noticeHooks();
        guard.endBoot(settings === undefined);
      });
      process.onNews = guard.notice;
    }
    return present(this.#program, 'a source is prepared before it loads').run({
      evaluating: (file) => guard?.noticeModule(file),
      external: () => process.external(),
      isMain: process instanceof ScriptProcess,
    }) as Awaitable<Subject>;
  }

  /** Adds a caveat for anything that has outlived a reboot unseen. */
  audit(): void {
    this.#guard?.audit();
  }

  dispose(): void {
    this.#guard?.release();
    this.#guard = undefined;
  }

  async #compile(): Promise<void> {
    // The parser and the resolver take time to load, which a scenario given as an object need not spend.
    const { compileProgram } = await import('./program.ts');
    this.#program = await compileProgram(this.#url, this.#shared);
    if (!isOwnModule(this.#url)) this.#guard ??= GlobalsGuard.acquire();
  }
}

function kindOf(settings: BootSettings | undefined): string {
  if (!settings) return 'loading';
  if (settings.last) return 'last recovery';
  return settings.number === 0 ? 'setup' : settings.number === 1 ? 'first boot' : 'later boot';
}
