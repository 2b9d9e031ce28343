/** What a thread runs in place of a scenario under `powercut run --with`: each process is one script, and its one operation. */
import { Caveats } from '../../base/caveats.ts';
import { present } from '../../base/invariant.ts';
import type { Boot, BootSettings, StepResult } from '../../faults/machine.ts';
import { commandLayout, type CommandPlaces } from '../process/layout.ts';
import type { Script } from '../process/script-process.ts';
import { Scripts } from '../scripts.ts';
import type { Aliases } from '../loader/aliases.ts';

export interface ScriptGroup {
  /** By the index of their operation. */
  readonly scripts: readonly Script[];
  readonly places: CommandPlaces;
  readonly seed: number;
  readonly aliases: Aliases;
}

const DONE: StepResult = { status: 'returned', value: undefined };

export function scriptBoots({ scripts, places, seed, aliases }: ScriptGroup): (settings: BootSettings) => Boot {
  const runner = new Scripts(seed, commandLayout(places), new Caveats(), aliases);
  return (settings) => {
    const running = runner.start(settings);
    const done = (): StepResult => DONE;
    return {
      setup: done,
      open: done,
      read: done,
      close: done,
      stop: () => runner.stop(),
      async apply(batch): Promise<void> {
        const next = batch.next();
        if (!next) return;
        let errors = '';
        const write = (descriptor: 1 | 2, bytes: Buffer): void =>
          void (errors = descriptor === 2 ? bytes.toString() : errors);
        const script = present(scripts[next.index], 'each operation is a script');
        const status = await runner.runIn(running, script, next.index, settings, { input: Buffer.alloc(0), write });
        const error = new Error(`it exits with ${status}: ${errors.trim()}`);
        batch.ended(
          next.index,
          status === 0 ? DONE : status === undefined ? { status: 'hung' } : { status: 'threw', error },
        );
      },
    };
  };
}
