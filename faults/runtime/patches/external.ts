import asyncHooks, { AsyncResource, createHook } from 'node:async_hooks';
import childProcess, { type ChildProcess } from 'node:child_process';
import crypto from 'node:crypto';
import { subscribe } from 'node:diagnostics_channel';
import type { EventEmitter } from 'node:events';
import type { Worker } from 'node:worker_threads';
import { Task } from '../timer.ts';
import { callingProcess, type VirtualProcess } from '../virtual-process.ts';
import { patch, type Virtual } from './patch.ts';
import { startImmediate } from './timers.ts';
import { compressInLoop } from './zlib.ts';

const CRYPTO_JOBS = 'argon2 checkPrime generateKey generateKeyPair generatePrime hkdf pbkdf2 scrypt sign verify';
const NODE_RESOURCES = new Set([
  ...Object.keys(Reflect.get(asyncHooks, 'asyncWrapProviders') as object),
  'TickObject',
  'Timeout',
  'Immediate',
]);

/** Starts a real job. Its result is handed over in the order in which jobs began, however they raced. */
function beginJob(boot: VirtualProcess): (deliver: () => void) => void {
  const release = boot.external();
  const place = new Task(undefined);
  boot.loop.defer(place);
  return (deliver) => {
    if (boot.loop.holds(place)) place.callback = deliver;
    else startImmediate(boot, deliver);
    release();
  };
}

const callbackJob: Virtual = (boot, args, original) => {
  const callback = args.at(-1);
  if (typeof callback !== 'function') return original(...args);
  let finish: (deliver: () => void) => void = (deliver) => deliver();
  const result = original(...args.slice(0, -1), (...results: unknown[]) => finish(() => callback(...results)));
  finish = beginJob(boot);
  return result;
};

const promiseJob: Virtual = (boot, args, original) => {
  const promise = original(...args);
  if (!(promise instanceof Promise)) return promise;
  const finish = beginJob(boot);
  return new Promise((resolve, reject) => {
    promise.then(
      (value) => finish(() => resolve(value)),
      (error: unknown) => finish(() => reject(error)),
    );
  });
};

/** For work that may itself wait for the subject, such as a request with a streamed body. */
const promiseHandle: Virtual = (boot, args, original) =>
  Promise.resolve(original(...args)).finally(boot.loop.hold('handles'));

const addonWork = new Map<number, () => void>();
const addonHook = createHook({ after: (id) => addonWork.get(id)?.() });

function awaitAddon(boot: VirtualProcess, id: number): void {
  const release = boot.loop.hold('handles');
  const finish = (): void => {
    release();
    if (addonWork.delete(id) && addonWork.size === 0) addonHook.disable();
  };
  addonWork.set(id, finish);
  addonHook.enable();
  boot.onStop(finish);
}

let activity = 0;
let watchers = 0;
const resourceHook = createHook({
  init(id: number, type: string, _: number, resource: object): void {
    activity++;
    if (type === 'PROMISE' || resource instanceof AsyncResource) return;
    const boot = callingProcess();
    if (!boot?.alive) return;
    if (type === 'ZLIB') compressInLoop(boot, resource);
    else if (!NODE_RESOURCES.has(type)) awaitAddon(boot, id);
  },
});

/** Grows with every promise, tick and other async resource made while someone watches. */
export function asyncActivity(): number {
  return activity;
}

/** Watching slows every promise in the process a little, so it lasts only until the result is called. */
export function watchAsyncWork(): () => void {
  let watching = true;
  if (watchers++ === 0) resourceHook.enable();
  return () => {
    if (watching && --watchers === 0) resourceHook.disable();
    watching = false;
  };
}

function warnOfEscape(boot: VirtualProcess, what: string): void {
  boot.warn(
    `The subject started ${what}, which cannot reach the simulated disk. To check its writes, set native: true.`,
  );
}

function onCreated<T extends EventEmitter>(
  channel: string,
  key: string,
  lastEvent: string,
  created?: (boot: VirtualProcess, thing: T) => void,
): void {
  subscribe(channel, (message) => {
    const boot = callingProcess();
    if (!boot) return;
    const thing = (message as Record<string, T>)[key]!;
    thing.once(lastEvent, boot.loop.hold('handles'));
    created?.(boot, thing);
  });
}

function watchHandles(): void {
  onCreated('net.client.socket', 'socket', 'close');
  // Modules that outlive the boot may go on using what they started.
  onCreated<Worker>('worker_threads', 'worker', 'exit', (boot, worker) => {
    warnOfEscape(boot, 'a worker thread');
    if (boot.host.freshModules) boot.onStop(() => void worker.terminate());
  });
  onCreated<ChildProcess>('child_process', 'process', 'close', (boot, child) => {
    warnOfEscape(boot, 'a child process');
    (boot.children ??= []).push(child);
    if (boot.host.freshModules) boot.onStop(() => child.pid !== undefined && child.kill('SIGKILL'));
  });
  for (const name of ['spawnSync', 'execSync', 'execFileSync']) {
    patch(childProcess, name, (boot, args, original) => {
      warnOfEscape(boot, 'a child process');
      return original(...args);
    });
  }
}

/** Makes Node's real async work known to the boot that starts it. */
export function patchExternalWork(): void {
  for (const name of CRYPTO_JOBS.split(' ')) patch(crypto, name, callbackJob);
  const subtle = Object.getPrototypeOf(crypto.webcrypto.subtle) as object;
  for (const name of Object.getOwnPropertyNames(subtle)) if (name !== 'constructor') patch(subtle, name, promiseJob);
  for (const name of ['arrayBuffer', 'bytes', 'text']) patch(Blob.prototype, name, promiseHandle);
  const webAssembly = Reflect.get(globalThis, 'WebAssembly') as object;
  for (const name of ['compile', 'instantiate']) {
    patch(webAssembly, name, promiseJob);
    patch(webAssembly, `${name}Streaming`, promiseHandle);
  }
  patch(globalThis, 'fetch', promiseHandle);
  watchHandles();
}
