import type { Subject, Awaitable } from '../../faults/machine.ts';
import type { Program } from '../loader/program.ts';
import type { SubjectSource } from './boot.ts';
import { outlastsBoots, protectGlobals } from './globals.ts';
import type { VirtualProcess } from './virtual-process.ts';

/** The default export of a module, evaluated anew for each boot. */
export function moduleSource(url: URL, shared: readonly string[]): SubjectSource {
  let program: Program | undefined;

  async function compile(): Promise<void> {
    // The parser and the resolver take time to load, which a scenario given as an object need not spend.
    const { compileProgram } = await import('../loader/program.ts');
    program = await compileProgram(url, shared);
  }

  function load(process: VirtualProcess): Awaitable<Subject> {
    return program!.run({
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
