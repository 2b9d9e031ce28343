/**
 * A test runner's sandbox has its own timers, `Date`, `Math` and `process`, which a scenario written in the test would
 * use. Inside a boot, each that is patched in the real process now leads there. Outside one they are left as they were.
 */
import { patch, patchesOf, patchValue, type AnyFunction } from './patches/patch.ts';
import { patchDate } from './patches/time.ts';

const HOLDERS = ['Math', 'Atomics', 'WebAssembly', 'process'];

// A test can reset its modules, and load powercut again.
const adopted = new WeakSet<object>();

export function adoptSandbox(sandbox: typeof globalThis): void {
  if (adopted.has(sandbox.Object)) return;
  adopted.add(sandbox.Object);
  patchDate(sandbox);
  follow(sandbox, globalThis);
  for (const name of HOLDERS) follow(Reflect.get(sandbox, name) as object, Reflect.get(globalThis, name) as object);
}

function follow(copy: object, original: object): void {
  if (copy === original) return;
  for (const [name, kind] of patchesOf(original)) {
    if (kind === 'value') patchValue(copy, name, () => Reflect.get(original, name));
    else patch(copy, name, (_, args) => (Reflect.get(original, name) as AnyFunction).apply(original, args));
  }
}
