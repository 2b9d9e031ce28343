/**
 * A process ends as Node's would: the loop drains, `beforeExit` listeners may give it more to do, and `exit` listeners
 * run last. A loop that has not drained after a bounded run ends as by `process.exit`.
 */
import { constants } from 'node:os';
import type { Awaitable } from '../../faults/machine.ts';
import { runBackground } from './drive.ts';
import { LoopTask, type Timeout } from './timer.ts';
import type { VirtualProcess } from './virtual-process.ts';

/** Node emits `beforeExit` each time that the loop drains. */
const MOST_DRAINS = 8;

/** Gives whether work that a real process would have waited for was cut off. */
export function shutDown(process: VirtualProcess): Awaitable<boolean> {
  if (process.mayHaveWork || process.listensTo('beforeExit')) return drain(process).then(() => exit(process));
  return exit(process);
}

async function drain(process: VirtualProcess): Promise<void> {
  const { loop } = process;
  // In the plain order a process lingers, and timers that would not keep it alive get to fire too.
  let lingers: boolean | undefined;
  const mayFire = (timer: Timeout): boolean =>
    timer.isNodes || loop.timers.keepsAlive || (lingers ??= (process.scheduler?.choose(2) ?? 0) === 0);
  await runBackground(process, mayFire);
  for (let drains = 0; drains < MOST_DRAINS && process.listensTo('beforeExit'); drains++) {
    if (!process.alive || loop.hasReadyWork || loop.timers.keepsAlive) return;
    const tasksBefore = process.tasksRun;
    loop.runNext(
      new LoopTask(() => process.emit('beforeExit', process.exitCode), { kind: 'hook', name: 'beforeExit' }),
    );
    await runBackground(process, mayFire);
    if (process.tasksRun === tasksBefore + 1) return;
  }
}

function exit(process: VirtualProcess): boolean {
  if (!process.alive) return false;
  const { hasReadyWork, timers } = process.loop;
  const isCutShort = hasReadyWork || (timers.keepsAlive && awaitsTimer(process));
  process.runExitHooks(process.exitCode);
  return isCutShort;
}

/** Most intervals never end, so whoever stops such a process does not wait for them. */
function awaitsTimer({ loop: { timers }, host }: VirtualProcess): boolean {
  const pending = [...timers.all, ...timers.dropped].filter((it) => it.callback && it.hasRef() && !it.isNodes);
  return pending.some(({ repeats, series }) => !repeats || host.finiteSeries?.has(series));
}

/** The process is dead from here on, so no `finally` block that this throw passes can touch the disk. */
export function quit(process: VirtualProcess, how: string, status: number): never {
  const error = new Error(`The subject ended its process with ${how}`);
  if (process.alive) process.quitWith = status;
  process.end({ status: 'died', error });
  throw error;
}

/** With a listener, a signal is an event. With none it ends the process, and no hook runs. */
export function signalSelf(process: VirtualProcess, given: unknown): true {
  const named = Object.entries(constants.signals).find(([name, number]) => name === given || number === given);
  const signal = named?.[0];
  if (!signal || signal === 'SIGKILL' || !process.listensTo(signal))
    return quit(process, `process.kill(process.pid, ${JSON.stringify(given)})`, 0);
  process.isQuitting ||= signal === 'SIGTERM' || signal === 'SIGINT';
  process.loop.defer(process.handlerTaskOf(signal));
  return true;
}
