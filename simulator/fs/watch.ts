/** `fs.watch` and `fs.promises.watch`. Events wait in the boot's loop, as the results of its calls do. */
import { EventEmitter, on } from 'node:events';
import type { Effect } from '../../faults/disk/effects.ts';
import { eventsFor, type WatchEvent } from '../kernel/inotify.ts';
import { inodeAt } from '../kernel/resolve.ts';
import { bootStorage, type BootContext } from '../process/context.ts';
import type { AnyFunction } from '../process/patches/patch.ts';
import { boolean, optionsOf, REJECTED } from './arguments.ts';
import { driveSync } from './run-steps.ts';
import { codedError, RequestFailure, throwIfAborted } from './errors.ts';
import { bootFor, startJob } from './job.ts';
import { bytesOf, encodeName, locate, type SimulatedPath } from './locate.ts';
import { onPath } from './steps.ts';

/** What `fs.watch` and `fs.watchFile` return. Nothing here keeps a simulated process alive, so a reference is idle. */
export class Watcher extends EventEmitter {
  isClosed = false;
  readonly #stop: () => void;

  constructor(boot: BootContext, onEffect: (effect: Effect) => void) {
    super();
    const watchers = (boot.disk.watchers ??= new Set());
    const listener = (effect: Effect): void => bootStorage.run(boot, onEffect, effect);
    watchers.add(listener);
    this.#stop = (): void => void watchers.delete(listener);
    boot.onStop(this.#stop);
  }

  close(): void {
    if (this.isClosed) return;
    this.isClosed = true;
    this.#stop();
    process.nextTick(() => this.emit('close'));
  }

  ref(): this {
    return this;
  }

  unref(): this {
    return this;
  }
}

export function routedWatch(original: AnyFunction): AnyFunction {
  return function (...args) {
    const [target, settings, listener = settings] = args;
    const path = locate(target);
    if (!path) return original.apply(this, args);
    const watcher = watch(path, settings);
    return typeof listener === 'function' ? watcher.on('change', listener as AnyFunction) : watcher;
  };
}

export function routedWatchOfPromises(original: AnyFunction): AnyFunction {
  return function (...args) {
    const path = locate(args[0]);
    return path ? eventsAt(path, args[1]) : original.apply(this, args);
  };
}

async function* eventsAt(path: SimulatedPath, settings: unknown): AsyncGenerator<object, void> {
  const watcher = watch(path, settings);
  try {
    const { signal } = optionsOf(settings);
    throwIfAborted(signal);
    for await (const [eventType, filename] of on(watcher, 'change', signal && { signal }))
      yield { eventType, filename };
  } finally {
    watcher.close();
  }
}

function watch(path: SimulatedPath, settings: unknown): Watcher {
  try {
    return startWatching(bootFor('watch'), path, settings);
  } catch (thrown) {
    if (thrown instanceof RequestFailure) throw Object.assign(thrown.toError(true), { filename: path.given });
    throw thrown === REJECTED ? codedError('ERR_INVALID_ARG_TYPE', 'The options are invalid.', TypeError) : thrown;
  }
}

function startWatching(boot: BootContext, path: SimulatedPath, settings: unknown): Watcher {
  const { encoding, signal, recursive } = optionsOf(settings);
  const isRecursive = boolean(recursive ?? undefined);
  const job = startJob(boot, 'sync', path.given);
  const inode = driveSync(
    job,
    onPath('watch', path, () => inodeAt(job.kernel, path)),
  );
  const unread: WatchEvent[] = [];

  const deliver = (): void => {
    for (const { eventType, filename } of unread.splice(0))
      if (!watcher.isClosed) watcher.emit('change', eventType, encodeName(bytesOf(filename), encoding));
  };
  const watcher = new Watcher(boot, (effect) => {
    const last = unread.at(-1);
    const events = eventsFor(boot.disk, { inode, path: path.text, isRecursive }, effect);
    // inotify drops a change that repeats the last unread one.
    if (last?.eventType === 'change' && events[0]?.eventType === 'change' && events[0].filename === last.filename)
      events.shift();
    if (!last && events.length > 0) boot.submit(deliver, undefined, { kind: 'watcher', site: job.site });
    unread.push(...events);
  });
  if (signal?.aborted) process.nextTick(() => watcher.close());
  else signal?.addEventListener('abort', () => watcher.close(), { once: true });
  return watcher;
}
