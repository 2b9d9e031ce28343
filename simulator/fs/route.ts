import { existing, found, walk } from '../kernel/resolve.ts';
import { callingBoot } from '../process/context.ts';
import type { AnyFunction } from '../process/patches/patch.ts';
import { driveSync } from './run-steps.ts';
import { RequestFailure } from './errors.ts';
import { FileHandle } from './file-handle.ts';
import { callSync, callWithCallback, callWithPromise, type FsCall } from './forms.ts';
import { bootFor, kernelOf, refuseCall, startJob } from './job.ts';
import { forRealDisk, isSimulatedDescriptor, locate } from './locate.ts';
import { callOutside, guardRealChanges } from './outside.ts';
import { interception } from './system-request.ts';
import { onPath, type Form } from './steps.ts';

const TAKES_HANDLE = new Set(['readFile', 'writeFile', 'appendFile']);
const TAKES_DESCRIPTOR = /^(f|read(v|File)?$|writev?$|writeFile$|appendFile$|close$|truncate$)/;

function rethrow(error: unknown): void {
  if (error) throw error;
}

/** Sends each call to the disk that its path or descriptor is on. */
export function routed(call: FsCall, form: Form, original: AnyFunction): AnyFunction {
  const { name, targets } = call;
  const takesDescriptor = form !== 'promise' && TAKES_DESCRIPTOR.test(name);
  const takesPath = !takesDescriptor || TAKES_HANDLE.has(name) || name === 'truncate';
  const isSimulated = (value: unknown): boolean =>
    typeof value === 'number'
      ? takesDescriptor && isSimulatedDescriptor(value)
      : takesPath && locate(value) !== undefined;
  const [first = 0, second] = targets;

  return function (...args) {
    if (form === 'promise' && args[0] instanceof FileHandle && TAKES_HANDLE.has(name)) {
      return (Reflect.get(args[0], name) as AnyFunction).apply(args[0], args.slice(1));
    }
    if (!isSimulated(args[first]) && !(second && isSimulated(args[second])))
      return callOutside(call, form, original, this, args);
    if (name === 'copyFile' || name === 'cp') guardRealChanges(bootFor(name), call, args);
    if (form === 'sync') return callSync(call, args);
    if (form === 'promise') {
      const promise = callWithPromise(call, args);
      return name === 'open' ? promise.then((fd) => new FileHandle(fd as number)) : promise;
    }
    const last = args.findLastIndex((value) => typeof value === 'function');
    if (last > 0) return callWithCallback(call, args.slice(0, last), args[last] as AnyFunction);
    // Every call but close needs a callback, and Node says so before it does anything.
    return name === 'close' && args[1] === undefined
      ? callWithCallback(call, args, rethrow)
      : original.apply(this, args);
  };
}

/** This has no error to build, and recovery calls it most. */
export function routedExistsSync(original: AnyFunction): AnyFunction {
  return function (value) {
    const path = locate(value);
    if (!path) return original.call(this, forRealDisk(value, callingBoot()?.cwd));
    const boot = bootFor('existsSync');
    const kernel = kernelOf(boot);
    if (!interception.perform && !boot.disk.injector && !boot.hasPendingCalls)
      return typeof found(walk(kernel, path, 'follow', kernel.realUser)) !== 'string';
    const check = onPath('access', path, () => existing(walk(kernel, path, 'follow', kernel.realUser)));
    try {
      driveSync(startJob(boot, 'sync', value), check);
      return true;
    } catch (thrown) {
      if (thrown instanceof RequestFailure) return false;
      throw thrown;
    }
  };
}

/** A stream class that takes simulated handles too. A subclass may call it with `new`, or on an object of its own. */
export function routedStream(original: AnyFunction): AnyFunction {
  return function Stream(this: unknown, ...args: unknown[]): unknown {
    const [path, options] = args as [unknown, { fd?: unknown } | undefined];
    const make = (settings: unknown): never =>
      (new.target
        ? Reflect.construct(original, [path, settings], new.target)
        : (original.call(this, path, settings) ?? this)) as never;
    return options?.fd instanceof FileHandle ? FileHandle.streamOf(options.fd, make, options) : make(options);
  };
}

/** For a function or class that is not simulated, which includes whatever a later Node adds. */
export function refusing(name: string, original: AnyFunction, remedy?: string): AnyFunction {
  const isSimulated = (value: unknown): boolean =>
    Array.isArray(value)
      ? value.some(isSimulated)
      : value instanceof FileHandle || isSimulatedDescriptor(value) || locate(value) !== undefined;
  // Under a simulated working directory any word is a path, and an encoding is such a word.
  const isPlace = (value: unknown): boolean => (typeof value !== 'string' || /[\\/]/.test(value)) && isSimulated(value);
  const holdsPlace = (value: unknown): boolean =>
    isPlace(value) || (value?.constructor === Object && Object.values(value).some(isPlace));
  const check = (args: unknown[]): void => {
    const cwd = (args[1] as { cwd?: unknown } | undefined)?.cwd;
    if (isSimulated(args[0]) || isSimulated(cwd) || args.some(holdsPlace)) refuseCall(name, remedy);
  };
  return new Proxy(original, {
    apply(target, self, args: unknown[]): unknown {
      check(args);
      return Reflect.apply(target, self, args);
    },
    construct(target, args: unknown[], newTarget): object {
      check(args);
      return Reflect.construct(target, args, newTarget) as object;
    },
  });
}
