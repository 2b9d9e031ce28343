import asyncHooks from 'node:async_hooks';
import { EventEmitter } from 'node:events';
import fs from 'node:fs';
import { constants } from 'node:os';
import path from 'node:path';
import { parseEnv } from 'node:util';
import workerThreads from 'node:worker_threads';
import { onDisk } from '../../kernel/path.ts';
import { bindPath } from '../layout.ts';
import { PID_STEP } from '../siblings.ts';
import { outsideBoot } from '../context.ts';
import { quit, signalSelf } from '../shutdown.ts';
import { callingProcess, FIRST_PID, type VirtualProcess } from '../virtual-process.ts';
import { callingLine, sourceOf } from './calling-line.ts';
import { type AnyFunction, patch, patchValue, replace, type Virtual } from './patch.ts';

const LISTENER_METHODS = [
  'on',
  'once',
  'off',
  'addListener',
  'prependListener',
  'prependOnceListener',
  'removeListener',
  'removeAllListeners',
  'listeners',
  'rawListeners',
  'listenerCount',
] as const;

const exit: Virtual = (boot, args) => {
  const status = Number(args[0] ?? boot.exitCode);
  boot.runExitHooks(status);
  return quit(boot, `process.exit(${args.join()})`, status);
};

function systemError(code: 'ESRCH' | 'ENOTDIR', syscall: string): Error {
  return Object.assign(new Error(`${syscall} ${code}`), { errno: -constants.errno[code], code, syscall });
}

/** The machine runs only the subject, its children, its parent and init. A pid from a lock file reaches nothing real. */
const kill: Virtual = (boot, [target, signal = 'SIGTERM'], original) => {
  const pid = Number(target);
  if (pid !== (pid | 0) || boot.children?.some((child) => child.pid === Math.abs(pid))) return original(target, signal);
  const { siblings } = boot;
  const sibling = (pid - FIRST_PID - boot.number) / PID_STEP;
  if (siblings && sibling !== siblings.index && Number.isInteger(sibling) && sibling >= 0 && sibling < siblings.count) {
    if (siblings.signal(sibling, signal !== 0)) return true;
    throw systemError('ESRCH', 'kill');
  }
  if (pid === 1 || pid === process.ppid) return true;
  if (pid === 0 || pid === FIRST_PID + boot.number || Math.abs(pid) === boot.pid)
    return signal === 0 || signalSelf(boot, signal);
  if (boot.isTakenOver(pid)) return true;
  throw systemError('ESRCH', 'kill');
};

const linesThatAskType = new Map<string, boolean>();

/** signal-exit, which many packages load, checks that the pid is a number. It cannot tell which, so that takes no choice. */
function onlyAsksType(): boolean {
  const caller = callingLine();
  if (!caller || !/\.[cm]?js$/.test(caller.file)) return false;
  const site = `${caller.file}:${caller.line}`;
  let asks = linesThatAskType.get(site);
  if (asks === undefined) {
    const text = sourceOf(caller.file).split('\n')[caller.line - 1] ?? '';
    asks = text.includes('typeof process.pid ') && text.split('pid').length === 2;
    linesThatAskType.set(site, asks);
  }
  return asks;
}

/** signal-exit wraps this while it has a hook. That must not reach the real process, or a later boot. */
function patchReallyExit(): void {
  patch(process, 'reallyExit', (boot, args) => quit(boot, `process.reallyExit(${args.join()})`, Number(args[0] ?? 0)));
  const plain: unknown = Reflect.get(process, 'reallyExit');
  patchValue(
    process,
    'reallyExit',
    (boot) => boot.ownReallyExit ?? plain,
    (boot, wrapper) => (boot.ownReallyExit = wrapper),
  );
}

function patchDirectory(): void {
  const realCwd = process.cwd.bind(process);
  patch(process, 'cwd', (boot, _, original) => boot.cwd ?? original());
  patch(process, 'chdir', (boot, [directory], original) => {
    if (typeof directory !== 'string') return original(directory);
    const target = path.resolve(boot.cwd ?? realCwd(), directory);
    if (onDisk(bindPath(target), boot.layout.binds)) {
      if (!fs.statSync(target).isDirectory()) throw systemError('ENOTDIR', 'chdir');
      boot.cwd = fs.realpathSync(target);
      return undefined;
    }
    const before = realCwd();
    if (boot.alive && target !== before) {
      original(target);
      boot.onStop(() => original(before));
    }
    boot.cwd = undefined;
    return undefined;
  });
}

const printedWarnings = new Set<string>();

/** Node reports an uncaught error in the async context that threw it, so the runner's handlers never hear of it. */
function emitInBoot(event: string, ...args: unknown[]): boolean {
  const boot = callingProcess();
  if (!boot) return EventEmitter.prototype.emit.call(process, event, ...args);
  if (event === 'uncaughtException' || event === 'unhandledRejection') boot.uncaught(args[0], event, args[1]);
  else if (event === 'warning' && !printedWarnings.has(String(args[0]))) {
    // Fresh modules would give the same warning at every boot.
    printedWarnings.add(String(args[0]));
    outsideBoot(() => EventEmitter.prototype.emit.call(process, event, ...args));
  } else return boot.events.emit(event, ...args) || event === 'rejectionHandled';
  return true;
}

function patchEvents(): void {
  for (const name of LISTENER_METHODS) {
    patch(process, name, ({ events }, args) => {
      const result = (events[name] as AnyFunction).apply(events, args);
      return result === events ? process : result;
    });
  }
  patchValue(
    process,
    'emit',
    (boot) => boot.ownEmit ?? emitInBoot,
    (boot, emit) => {
      // A module that was loaded before the check would pass each event on to the real process.
      if (boot.host.freshModules) boot.ownEmit = emit === emitInBoot ? undefined : (emit as VirtualProcess['ownEmit']);
    },
  );
  // Node leaves a microtask's context before it reports what the microtask threw.
  patch(globalThis, 'queueMicrotask', (boot, [callback], original) =>
    original(typeof callback === 'function' ? () => boot.guard(callback as () => void) : callback),
  );
  // In a worker, Node 22 may report an error a second time, and then without its context.
  let reported: { error: unknown } | undefined;
  replace(process, '_fatalException', (original) => (error, ...rest) => {
    const isEcho = reported !== undefined && reported.error === error && !callingProcess();
    reported = callingProcess() && { error };
    return isEcho || original.call(process, error, ...rest);
  });
}

const umask: Virtual = (boot, [mask], original) => {
  const before = boot.umask ?? original();
  if (mask === undefined) return before;
  const bits = typeof mask === 'string' && /^[0-7]+$/.test(mask) ? Number.parseInt(mask, 8) : mask;
  if (typeof bits !== 'number' || bits !== bits >>> 0) return original(mask);
  boot.umask = bits & 0o777;
  return before;
};

/** Node's own reads the real disk. */
const loadEnvFile: Virtual = (boot, [file = '.env'], original) => {
  const isSimulated =
    typeof file === 'string' && onDisk(bindPath(path.resolve(boot.cwd ?? '', file)), boot.layout.binds);
  if (!isSimulated) return original(file);
  for (const [name, value] of Object.entries(parseEnv(fs.readFileSync(file, 'utf8')))) process.env[name] ??= value;
  return undefined;
};

/** Before Node 24, each storage that was ever used costs time at every promise. */
function patchAsyncStorage(): void {
  const value = new Proxy(asyncHooks.AsyncLocalStorage, {
    construct(target, args, newTarget) {
      const storage = Reflect.construct(target, args, newTarget) as asyncHooks.AsyncLocalStorage<unknown>;
      const boot = callingProcess();
      if (boot?.host.freshModules) boot.onStop(() => storage.disable());
      return storage;
    },
  });
  Object.defineProperty(asyncHooks, 'AsyncLocalStorage', {
    value,
    writable: true,
    enumerable: true,
    configurable: true,
  });
}

export function patchProcess(): void {
  patchValue(process, 'pid', (boot) => (boot.hasShownPid || !onlyAsksType() ? boot.pid : FIRST_PID));
  patchValue(workerThreads, 'threadId', () => 0);
  patchValue(workerThreads, 'isMainThread', () => true);
  patch(process, 'exit', exit);
  patchReallyExit();
  patch(process, 'abort', (boot) => quit(boot, 'process.abort()', 1));
  patch(process, 'kill', kill);
  patch(process, 'umask', umask);
  patch(process, 'loadEnvFile', loadEnvFile);
  patchAsyncStorage();
  patchDirectory();
  patchEvents();
}
