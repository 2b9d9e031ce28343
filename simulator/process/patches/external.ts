import childProcess, { type ChildProcess } from 'node:child_process';
import crypto from 'node:crypto';
import { subscribe } from 'node:diagnostics_channel';
import type { EventEmitter } from 'node:events';
import net from 'node:net';
import type { Worker } from 'node:worker_threads';
import { present } from '../../../base/invariant.ts';
import { callbackInOrder, promiseInOrder } from '../jobs.ts';
import { callingProcess, type VirtualProcess } from '../virtual-process.ts';
import { patch, type AnyFunction, type Virtual } from './patch.ts';

const CRYPTO_JOBS = 'argon2 checkPrime generateKey generateKeyPair generatePrime hkdf pbkdf2 scrypt sign verify';

const SHARED_SOCKET = 'One of the processes listened on a socket. What the others do with it is not scheduled.';

const callbackJob: Virtual = (boot, args, original) => {
  const callback = args.at(-1);
  if (typeof callback !== 'function') return original(...args);
  return callbackInOrder(boot, (ended) => original(...args.slice(0, -1), ended), callback as AnyFunction);
};

const promiseJob: Virtual = (boot, args, original) => {
  const promise = original(...args);
  return promise instanceof Promise ? promiseInOrder(boot, promise) : promise;
};

/** For work that may itself wait for the subject, such as a request with a streamed body. */
const promiseHandle: Virtual = (boot, args, original) =>
  Promise.resolve(original(...args)).finally(boot.loop.hold('handles'));

function warnOfEscape(boot: VirtualProcess, what: string): void {
  boot.caveats.add(
    'real-process',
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
    const thing = present((message as Record<string, T>)[key], 'Node publishes what it has made');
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
  patch(net.Server.prototype, 'listen', (boot, args, original) => {
    const server = original(...args) as net.Server;
    if (boot.siblings) boot.caveats.add('shared-socket', SHARED_SOCKET);
    if (boot.host.freshModules) boot.onStop(() => server.listening && server.removeAllListeners().close());
    return server;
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
