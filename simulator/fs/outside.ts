import { resolve } from 'node:path';
import { isPromise } from 'node:util/types';
import { callingBoot, type BootContext } from '../process/context.ts';
import { callbackInOrder, promiseInOrder } from '../process/jobs.ts';
import type { AnyFunction } from '../process/patches/patch.ts';
import { callingProcess } from '../process/virtual-process.ts';
import type { FsCall } from './forms.ts';
import { forRealDisk, locate, pathOf, workingDirectory } from './locate.ts';
import type { Form } from './steps.ts';
import { withoutLinks } from '../process/layout.ts';

const NOT_STORAGE = /^\/(dev\/(null|stdout|stderr|tty|fd\/[12])|proc\/self\/fd\/[12])$/;
const WINDOWS_NULL = /\\nul\\?$/i;
const HANDLE_METHODS = [
  'appendFile',
  'chmod',
  'chown',
  'close',
  'datasync',
  'read',
  'readFile',
  'readv',
  'stat',
  'sync',
  'truncate',
  'utimes',
  'write',
  'writeFile',
  'writev',
];

const CHANGES_ATTRIBUTES: ReadonlySet<string> = new Set(['chmod', 'chown', 'utimes']);

/** By descriptor, the real files that the subject has opened to read. It can still change their attributes. */
const openFiles = new Map<number, string>();

/** A call on the real disk. It behaves as ever; the subject's boot hears of its writes and waits for its async work. */
export function callOutside(call: FsCall, form: Form, original: AnyFunction, self: unknown, args: unknown[]): unknown {
  const boot = callingBoot();
  if (boot) guardRealChanges(boot, call, args);
  if (!boot?.alive) return original.apply(self, args);
  for (const index of call.targets) if (index < args.length) args[index] = forRealDisk(args[index], boot.cwd);
  if (call.name === 'close') openFiles.delete(args[0] as number);
  const opened = call.name === 'open' && !call.changes?.(args).length ? pathOf(args[0])?.toString() : undefined;
  const onResult = (result: unknown): unknown => noteOpen(result, opened && resolve(opened));
  return form === 'sync' ? onResult(original.apply(self, args)) : awaitOutside(original, self, args, onResult);
}

/** Gives back the result of a call. If that opened `path`, it is a descriptor or a handle. */
function noteOpen(result: unknown, path: string | undefined): unknown {
  if (path) openFiles.set(typeof result === 'number' ? result : Number(Object(result).fd), path);
  return result;
}

/** Also for a boot that has ended, since its `finally` blocks still run. */
export function guardRealChanges(boot: BootContext, call: FsCall, args: readonly unknown[]): void {
  for (const index of call.changes?.(args) ?? []) {
    const target = args[index];
    guardRealChange(boot, typeof target === 'number' ? openFiles.get(target) : pathOf(target)?.toString());
  }
}

function guardRealChange(boot: BootContext, text: string | undefined): void {
  if (!text || locate(text)) return;
  const path = resolve(workingDirectory(), text);
  if (NOT_STORAGE.test(path) || WINDOWS_NULL.test(path)) return;
  const refusal = boot.layout.refusalOf(withoutLinks(path));
  if (refusal) boot.refuse(refusal);
  if (boot.alive)
    boot.caveats.add(
      'real-write',
      `The subject wrote to ${path}, outside \`dir\`. That is the real disk, where no fault reaches.`,
    );
}

function awaitOutside(
  original: AnyFunction,
  self: unknown,
  args: unknown[],
  onResult = (result: unknown): unknown => result,
): unknown {
  const boot = callingProcess();
  if (!boot?.alive) return original.apply(self, args);
  const index = args.findLastIndex((value) => typeof value === 'function');
  const callback = args[index] as AnyFunction | undefined;
  if (callback) {
    return callbackInOrder(
      boot,
      (ended) => original.apply(self, args.with(index, ended)),
      (...results) => {
        if (!results[0]) watchHandle(onResult(results[1]));
        return callback(...results);
      },
    );
  }
  const result = original.apply(self, args);
  return isPromise(result)
    ? promiseInOrder(
        boot,
        result.then((value) => watchHandle(onResult(value))),
      )
    : result;
}

/** The calls of a real FileHandle or Dir do not pass through node:fs, so each gets its own bracket. */
function watchHandle(value: unknown): unknown {
  const handle = value as Record<string | symbol, AnyFunction | undefined> | undefined;
  if (typeof handle?.close !== 'function' || typeof handle.read !== 'function') return value;
  const replace = (name: string | symbol, method: unknown): unknown =>
    Object.defineProperty(handle, name, { value: method, writable: true, configurable: true });
  for (const name of HANDLE_METHODS) {
    if (!handle[name]) continue;
    const method = bracketed(handle[name], handle);
    replace(name, (...args: unknown[]): unknown => {
      const boot = callingBoot();
      if (boot && CHANGES_ATTRIBUTES.has(name)) guardRealChange(boot, openFiles.get(Number(handle.fd)));
      if (name === 'close') openFiles.delete(Number(handle.fd));
      return method(...args);
    });
  }
  const iterate = handle[Symbol.asyncIterator];
  if (iterate) {
    replace(Symbol.asyncIterator, () => {
      const iterator = iterate.call(handle) as Record<'next' | 'return', AnyFunction>;
      return Object.assign(iterator, {
        next: bracketed(iterator.next, iterator),
        return: bracketed(iterator.return, iterator),
      });
    });
  }
  return value;
}

function bracketed(method: AnyFunction, self: unknown): AnyFunction {
  return (...args) => awaitOutside(method, self, args);
}
