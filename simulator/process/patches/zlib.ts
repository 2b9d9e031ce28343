import { callingProcess, type VirtualProcess } from '../virtual-process.ts';
import type { AnyFunction } from './patch.ts';
import { startImmediate } from './timers.ts';

/** The native side of a zlib, Brotli or Zstandard stream. */
type Handle = Record<'init' | 'write' | 'writeSync' | 'close' | 'onerror', AnyFunction>;

/** Does a stream's work on this thread, as an immediate of the boot, where Node would race it in the thread pool. */
export function compressInLoop(boot: VirtualProcess, resource: object): void {
  const handle = resource as Handle;
  const { init, close } = handle;
  let written: AnyFunction;
  let closed = false;

  function write(args: unknown[]): void {
    const { onerror } = handle;
    let failed = false;
    handle.onerror = (...details) => {
      failed = true;
      onerror.apply(handle, details);
    };
    if (!closed) handle.writeSync(...args);
    handle.onerror = onerror;
    if (!failed) written.call(handle);
  }

  handle.init = (...args) => {
    written = args.find((arg) => typeof arg === 'function') as AnyFunction;
    return init.apply(handle, args);
  };
  handle.write = (...args) => startImmediate(callingProcess() ?? boot, () => write(args));
  handle.close = () => {
    closed = true;
    close.call(handle);
  };
}
