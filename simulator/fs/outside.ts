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

/** A call on the real disk. It behaves as ever; the subject's boot hears of its writes and waits for its async work. */
export function callOutside(call: FsCall, form: Form, original: AnyFunction, self: unknown, args: unknown[]): unknown {
  const boot = callingBoot();
  if (boot) guardRealChanges(boot, call, args);
  if (!boot?.alive) return original.apply(self, args);
  for (const index of call.targets) if (index < args.length) args[index] = forRealDisk(args[index], boot.cwd);
  return form === 'sync' ? original.apply(self, args) : awaitOutside(original, self, args);
}

/** Also for a boot that has ended, since its `finally` blocks still run. */
export function guardRealChanges(boot: BootContext, call: FsCall, args: readonly unknown[]): void {
  for (const index of call.changes?.(args) ?? []) {
    const text = pathOf(args[index])?.toString();
    if (!text || locate(text)) continue;
    const path = resolve(workingDirectory(), text);
    if (NOT_STORAGE.test(path) || WINDOWS_NULL.test(path)) continue;
    const refusal = boot.layout.refusalOf(withoutLinks(path));
    if (refusal) boot.refuse(refusal);
    if (boot.alive)
      boot.caveats.add(
        'real-write',
        `The subject wrote to ${path}, outside \`dir\`. That is the real disk, where no fault reaches.`,
      );
  }
}

function awaitOutside(original: AnyFunction, self: unknown, args: unknown[]): unknown {
  const boot = callingProcess();
  if (!boot?.alive) return original.apply(self, args);
  const index = args.findLastIndex((value) => typeof value === 'function');
  const callback = args[index] as AnyFunction | undefined;
  if (callback) {
    return callbackInOrder(
      boot,
      (ended) => original.apply(self, args.with(index, ended)),
      (...results) => {
        watchHandle(results[1]);
        return callback(...results);
      },
    );
  }
  const result = original.apply(self, args);
  return isPromise(result) ? promiseInOrder(boot, result.then(watchHandle)) : result;
}

/** The calls of a real FileHandle or Dir do not pass through node:fs, so each gets its own bracket. */
function watchHandle(value: unknown): unknown {
  const handle = value as Record<string | symbol, AnyFunction | undefined> | undefined;
  if (typeof handle?.close !== 'function' || typeof handle.read !== 'function') return value;
  const replace = (name: string | symbol, method: unknown): unknown =>
    Object.defineProperty(handle, name, { value: method, writable: true, configurable: true });
  for (const name of HANDLE_METHODS) if (handle[name]) replace(name, bracketed(handle[name], handle));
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
