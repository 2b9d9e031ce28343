/** `fs.watchFile` polls. A poll can find nothing unless the disk has changed, so only then is its timer set. */
import fs, { type Stats } from 'node:fs';
import { resolve } from 'node:path';
import { invariant } from '../../base/invariant.ts';
import type { BootContext } from '../process/context.ts';
import type { AnyFunction } from '../process/patches/patch.ts';
import { startTimer } from '../process/patches/timers.ts';
import type { Timeout } from '../process/timer.ts';
import { VirtualProcess } from '../process/virtual-process.ts';
import { bootFor } from './job.ts';
import { locate, workingDirectory, type SimulatedPath } from './locate.ts';
import { real } from './real-fs.ts';
import { Watcher } from './watch.ts';

const DEFAULT_INTERVAL = 5007;
const COMPARED = ['ctimeMs', 'mtimeMs', 'birthtimeMs', 'size', 'mode', 'uid', 'gid', 'ino'] as const;

interface PollOptions {
  readonly interval?: number;
  readonly bigint?: boolean;
}

/** As in Node, all the listeners of one path share a watcher. */
const pollers = new WeakMap<BootContext, Map<string, Watcher>>();

export function routedWatchFile(original: AnyFunction): AnyFunction {
  return function (...args) {
    const [target, second, third] = args;
    const path = locate(target);
    const hasOptions = typeof second === 'object' && second !== null;
    const listener = hasOptions ? third : second;
    // Node says what is wrong with a listener before it looks at the disk.
    if (!path || typeof listener !== 'function') return original.apply(this, args);
    const boot = bootFor('watchFile');
    const byPath = pollers.get(boot) ?? new Map<string, Watcher>();
    const watcher = byPath.get(absolute(path)) ?? startPolling(boot, absolute(path), hasOptions ? second : {});
    pollers.set(boot, byPath.set(absolute(path), watcher));
    return watcher.on('change', listener as AnyFunction);
  };
}

export function routedUnwatchFile(original: AnyFunction): AnyFunction {
  return function (...args) {
    const [target, listener] = args;
    const path = locate(target);
    if (!path) return original.apply(this, args);
    const byPath = pollers.get(bootFor('unwatchFile'));
    const watcher = byPath?.get(absolute(path));
    if (typeof listener === 'function') watcher?.off('change', listener as AnyFunction);
    else watcher?.removeAllListeners('change');
    if (watcher?.listenerCount('change') !== 0) return undefined;
    byPath?.delete(absolute(path));
    return watcher.close();
  };
}

function absolute({ given }: SimulatedPath): string {
  return resolve(workingDirectory(), given);
}

function startPolling(boot: BootContext, path: string, options: PollOptions): Watcher {
  const interval = Math.max(1, options.interval ?? DEFAULT_INTERVAL);
  const bigint = options.bigint === true;
  const began = Math.floor(boot.disk.clock());
  invariant(boot instanceof VirtualProcess, 'every boot is a process');
  const origin = boot.timerOrigin();
  let timer: Timeout | undefined;
  let outcome: 'unknown' | 'found' | 'missing' = 'unknown';
  let lastFound: Stats | undefined;

  const compare = (error: unknown, stats: Stats): void => {
    const [before, previous] = [outcome, lastFound];
    outcome = error ? 'missing' : 'found';
    if (!error) lastFound = stats;
    const isNews = error
      ? before !== 'missing'
      : before === 'missing' || (previous !== undefined && COMPARED.some((key) => previous[key] !== stats[key]));
    if (isNews && !watcher.isClosed) watcher.emit('change', error ? zeroed(bigint) : stats, previous ?? zeroed(bigint));
  };
  const poll = (): void => {
    timer = undefined;
    fs.stat(path, { bigint: bigint as false }, compare);
  };
  const watcher = new Watcher(boot, () => {
    if (timer) return;
    const untilNextPoll = interval - (Math.floor(boot.disk.clock() - began) % interval);
    timer = startTimer(boot, poll, untilNextPoll, false, origin).unref();
    // It is no sleep of the step that made the change.
    timer.actor = { kind: 'watcher' };
  });
  watcher.once('close', () => timer?.close());
  poll();
  return watcher;
}

/** What Node gives for a file that is not there. */
function zeroed(bigint: boolean): object {
  const stats = real.statSync('/', { bigint });
  for (const [key, value] of Object.entries(stats))
    Reflect.set(stats, key, typeof value === 'object' ? new Date(0) : bigint ? 0n : 0);
  return stats;
}
