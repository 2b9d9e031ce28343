import { afterAll } from 'vitest';
import { mildest, type Choose } from '../../faults/choose.ts';
import { PowerView } from '../../faults/crash/power-view.ts';
import { Disk } from '../../faults/disk/disk.ts';
import { walk } from '../../faults/disk/tree.ts';
import type { View } from '../../faults/disk/view.ts';
import type { BootSettings, Machine, StepResult } from '../../faults/machine.ts';
import { PROFILES, rulesOf } from '../../faults/profiles.ts';
import type * as native from '../../native/runner/machine.ts';

// The built child starts several times faster than one that loads TypeScript.
const { createNativeMachine }: typeof native = await import(
  new URL('../../dist/native/runner/machine.js', import.meta.url).href
);

/** Runs pieces of code as the operations of one boot, on a machine that the whole test file shares. */
export function puppet() {
  let machine: Machine | undefined;
  afterAll(() => machine?.dispose());
  const once = async (code: string | string[], settings: Partial<BootSettings> = {}) => {
    machine ??= createNativeMachine(new URL('fixtures/puppet.mjs', import.meta.url));
    const disk = settings.disk ?? new Disk(Disk.empty(), 1);
    const boot = machine.boot({ number: 1, ...settings, disk });
    const operations = [code].flat().map((operation, index) => ({ operation, index }));
    const ends: { index: number; result: StepResult; effects: number }[] = [];
    try {
      await boot.open();
      await boot.apply({
        concurrency: operations.length,
        next: () => operations.shift(),
        ended: (index, result) => ends.push({ index, result, effects: disk.log.effects.length }),
      });
      const { result } = ends.at(-1)!;
      return { disk, ends, result: result.status === 'returned' ? await boot.read() : result };
    } finally {
      boot.stop();
    }
  };
  const run: typeof once = (...given) =>
    once(...given).catch((error) => (error.constructor.name === 'StartOver' ? run(...given) : Promise.reject(error)));
  return Object.assign(run, { caveats: () => Array.from(machine?.caveats ?? [], ({ code }) => code) });
}

/** Three unflushed files, each of two sectors. Counts the choices that a recovery causes, all of them "lost". */
export async function recoverOn(run: ReturnType<typeof puppet>, code: string, lost = true) {
  const { disk: before } = await run(`for (const name of 'abc') fs.writeFileSync(dir + '/' + name, 'x'.repeat(1024))`);
  const topics: string[] = [];
  const choose: Choose = (options, topic) => (topics.push(topic), lost ? options - 1 : 0);
  const view = new PowerView(before.base, before.log, before.log.effects.length, rulesOf(PROFILES.posix), choose);
  const settings = { disk: new Disk(view, 2), number: 2, last: true, peek: () => view.fork(mildest) };
  return { ...(await run(code, settings)), topics };
}

export function filesOf(view: View) {
  const files = [...walk(view)].filter(({ inode }) => inode.kind === 'file');
  return Object.fromEntries(files.map(({ path, inode }) => [path, view.read(inode, 0, view.size(inode)).toString()]));
}
