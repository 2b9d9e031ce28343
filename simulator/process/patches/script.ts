/** What a script sees of its own process, and the ways out of the simulator, which it may not take. */
import childProcess, { ChildProcess } from 'node:child_process';
import { errorMonitor, type EventEmitter } from 'node:events';
import net from 'node:net';
import { resolve } from 'node:path';
import tty from 'node:tty';
import workerThreads from 'node:worker_threads';
import { onDisk } from '../../kernel/path.ts';
import { bindPath } from '../layout.ts';
import { callingScript, type ScriptProcess } from '../script-process.ts';
import { replace, type AnyFunction } from './patch.ts';

/** These reach the disk without `node:fs`. */
const REAL_BUILTINS = /^(node:)?(sqlite|wasi)$/;

type ForScript = (script: ScriptProcess, args: unknown[], original: AnyFunction) => unknown;

/** Sends the calls that a script makes to `virtual`, and leaves all others alone. */
function patch(owner: object, name: string, virtual: ForScript): void {
  replace(
    owner,
    name,
    (original) =>
      function (this: unknown, ...args: unknown[]): unknown {
        const script = callingScript();
        return script ? virtual(script, args, original.bind(this)) : original.apply(this, args);
      },
  );
}

function patchProperty(name: 'argv' | 'stdin' | 'stdout' | 'stderr'): void {
  const outside = Object.defineProperty({}, name, Object.getOwnPropertyDescriptor(process, name) ?? {});
  Object.defineProperty(process, name, {
    configurable: true,
    enumerable: true,
    get: (): unknown => Reflect.get(callingScript() ?? outside, name),
    set(value: unknown) {
      Reflect.set(callingScript() ?? outside, name, value);
    },
  });
}

/** What `listen` was given, if that is no port and no name in the abstract namespace. */
function socketPathIn([given]: unknown[]): string | undefined {
  const path: unknown = typeof given === 'object' && given ? Reflect.get(given, 'path') : given;
  return typeof path === 'string' && Number.isNaN(Number(path)) && !path.startsWith('\0') ? path : undefined;
}

function isOnDisk({ cwd = '', layout }: ScriptProcess, path: string | undefined): boolean {
  return path !== undefined && onDisk(bindPath(resolve(cwd, path)), layout.binds) !== undefined;
}

function patchWaysOut(): void {
  const startsChild: ForScript = (script) => script.leave('starts a child process');
  patch(ChildProcess.prototype, 'spawn', startsChild);
  for (const name of ['spawnSync', 'execSync', 'execFileSync']) patch(childProcess, name, startsChild);
  patch(process, 'dlopen', (script) => script.leave('loads an addon'));
  patch(process, 'getBuiltinModule', (script, [name], original) =>
    REAL_BUILTINS.test(String(name)) ? script.leave(`uses ${String(name)}`) : original(name),
  );
  const Worker = new Proxy(workerThreads.Worker, {
    construct(target, args, newTarget): object {
      const script = callingScript();
      return script ? script.leave('starts a worker thread') : (Reflect.construct(target, args, newTarget) as object);
    },
  });
  Object.assign(workerThreads, { Worker });
}

export function patchForScripts(): void {
  for (const name of ['argv', 'stdin', 'stdout', 'stderr'] as const) patchProperty(name);
  patch(tty, 'isatty', () => false);
  // The process is dead by then, so no `finally` block that this throw passes can touch the disk.
  const ended = (): Error => new Error('The script has exited.');
  patch(process, 'exit', (script, [code]) => {
    if (code !== undefined && script.alive) process.exitCode = code as number;
    script.exit();
    throw ended();
  });
  patch(process, 'reallyExit', (script, [code]) => {
    script.halt(Number(code ?? 0));
    throw ended();
  });
  patch(net.Server.prototype, 'listen', (script, args, original) => {
    if (isOnDisk(script, socketPathIn(args))) script.leave('listens on a socket file');
    const server = original(...args) as net.Server;
    const release = script.loop.hold('handles');
    const unref = server.unref.bind(server);
    server.unref = (): net.Server => {
      release();
      return unref();
    };
    (server as EventEmitter).once('close', release).once(errorMonitor, release);
    return server;
  });
  patchWaysOut();
}
