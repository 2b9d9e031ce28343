import { present } from '../../base/invariant.ts';
import type { Subject, Awaitable } from '../../faults/machine.ts';
import type { Program } from './program.ts';
import type { SubjectSource } from '../process/boot.ts';
import { outlastsBoots, protectGlobals } from '../process/globals.ts';
import type { VirtualProcess } from '../process/virtual-process.ts';

/** The default export of a module, evaluated anew for each boot. */
export function moduleSource(url: URL, shared: readonly string[]): SubjectSource {
  let program: Program | undefined;

  async function compile(): Promise<void> {
    // The parser and the resolver take time to load, which a scenario given as an object need not spend.
    const { compileProgram } = await import('./program.ts');
    program = await compileProgram(url, shared);
  }

  function load(process: VirtualProcess): Awaitable<Subject> {
    return present(program, 'a source is prepared before it loads').run({
      beforeIntrusion: () => process.alive && process.onStop(protectGlobals()),
      beforeSingleton(name) {
        if (!outlastsBoots(name)) return;
        process.caveats.add(
          'outlives-reboot',
          `globalThis.${name} was there before the check, so it keeps its state across reboots and may hide a loss. Delete it first.`,
        );
      },
      external: () => process.external(),
    }) as Awaitable<Subject>;
  }

  return { prepare: () => (program ? undefined : compile()), load };
}
