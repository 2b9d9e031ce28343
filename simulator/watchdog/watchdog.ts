import { Worker } from 'node:worker_threads';

/** Places in the memory that the two threads share. Times are in milliseconds. */
export const CELLS = {
  /** Changes whenever the main thread shows that it is not stuck. */
  beat: 0,
  /** How long the beat may stand still before the main thread is asked about it, or 0 for ever. */
  limit: 1,
  /** The longest that it has stood still, and then gone on by itself. */
  longest: 2,
  /** 1 from when the main thread asks for a cut until the order for it is on its way. */
  cut: 3,
} as const;

/**
 * Starts the thread that watches the beat. Past the limit it interrupts the main thread, again and again, to call
 * `overdue`. Once that returns true, the JavaScript that is running there is cut off.
 */
export function startWatchdog(cells: Int32Array, overdue: (beat: number, stood: number) => boolean): void {
  const name = `powercut.overdue.${import.meta.url}`;
  Object.defineProperty(globalThis, Symbol.for(name), {
    value(beat: number, stood: number): void {
      if (!overdue(beat, stood)) return;
      // Node reads the order as soon as this returns, so nothing else runs before the cut.
      Atomics.store(cells, CELLS.cut, 1);
      while (Atomics.load(cells, CELLS.cut) === 1);
    },
  });
  const hook = `globalThis[Symbol.for(${JSON.stringify(name)})]`;
  // As text, with no flags and no environment, the thread loads nothing and starts soonest.
  const code = `(${String(watch)})(require, require('node:worker_threads').workerData)`;
  const workerData = { cells, places: CELLS, hook };
  new Worker(code, { eval: true, execArgv: [], env: {}, workerData }).on('error', () => {}).unref();
}

/** Runs in the other thread, so it can use nothing from this module. */
async function watch(
  load: NodeJS.Require,
  { cells, places, hook }: { cells: Int32Array; places: typeof CELLS; hook: string },
): Promise<never> {
  const TICK = 25;
  const timers = load('node:timers/promises') as typeof import('node:timers/promises');
  let beat = 0;
  let stood = 0;
  let used = 0;
  let wasCut = false;
  for (;;) {
    await timers.setTimeout(TICK);
    const { user, system } = process.cpuUsage();
    // Ticks are counted, not the clock, and at a tenth when the process gets no CPU: being kept waiting is no spin.
    stood += Math.min(TICK, Math.max(TICK / 10, (user + system - used) / 1000));
    used = user + system;
    const now = Atomics.load(cells, places.beat);
    const limit = Atomics.load(cells, places.limit);
    if (now !== beat || limit === 0) {
      if (!wasCut && stood > Atomics.load(cells, places.longest)) cells[places.longest] = stood;
      beat = now;
      stood = 0;
      wasCut = false;
    } else if (stood >= limit) {
      const session = new (load('node:inspector/promises') as typeof import('node:inspector/promises')).Session();
      session.connectToMainThread();
      const calls: Promise<unknown>[] = [
        session.post('Runtime.evaluate', { expression: `${hook}(${beat}, ${stood})` }),
      ];
      // Polling also keeps this thread alive, which a pending call does not.
      while ((await Promise.race([Promise.allSettled(calls), timers.setTimeout(2)])) === undefined) {
        if (Atomics.load(cells, places.cut) === 0) continue;
        calls.push(session.post('Runtime.terminateExecution'));
        Atomics.store(cells, places.cut, 0);
        stood = 0;
        wasCut = true;
      }
      session.disconnect();
    }
  }
}
