/**
 * Native code makes its own system calls, which miss the simulated disk. It then fails in words of its own, or the subject
 * swallows the error and carries on. So the functions of an addon, and of node:sqlite, are watched for paths under `dir`.
 */
import { createRequire, syncBuiltinESMExports } from 'node:module';
import { basename, isAbsolute, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { CannotCheck } from '../../base/cannot-check.ts';
import type { Caveats } from '../../base/caveats.ts';
import { onDisk, PATH_MAX } from '../kernel/path.ts';
import { callingBoot, type BootContext } from './context.ts';
import { keepingGlobals } from './globals/guard.ts';
import { bindPath } from './layout.ts';
import type { AnyFunction } from './patches/patch.ts';

const SQLITE = 'node:sqlite';
const GO_NATIVE = 'Set `native: true` in the scenario, to run it on a real folder under strace.';
const PACKAGE = /.*[\\/]node_modules[\\/]((?:@[^\\/]+[\\/])?[^\\/]+)/;

const { cache } = createRequire(import.meta.url);
/** By boot's caveats, which are its machine's: the last addon that was given a simulated path. */
const givenPath = new WeakMap<Caveats, string>();
const watched = new WeakSet<object>();

/** Call with whatever Node has loaded for the subject. */
export function watchIfNative(id: string, exports: unknown): void {
  if ((id !== SQLITE && !id.endsWith('.node')) || typeof exports !== 'object' || !exports || watched.has(exports))
    return;
  watched.add(exports);
  // A reboot would otherwise undo this, as a change to a builtin.
  keepingGlobals(() => {
    for (const [key, { value, writable }] of Object.entries(Object.getOwnPropertyDescriptors(exports))) {
      if (typeof value === 'function' && writable)
        Reflect.set(exports, key, watching(value as AnyFunction, nameOf(id)));
    }
  });
  if (id === SQLITE) syncBuiltinESMExports();
}

/** For a scenario given as an object. To load node:sqlite unasked would print a warning. */
export function watchLoadedSqlite(): void {
  const loaded = Reflect.get(process, 'moduleLoadList') as string[] | undefined;
  if (loaded?.includes('NativeModule sqlite')) watchIfNative(SQLITE, process.getBuiltinModule(SQLITE));
}

function watching(original: AnyFunction, name: string): AnyFunction {
  const checked = <Result>(args: unknown[], call: () => Result): Result => {
    const boot = callingBoot();
    const path = boot?.alive ? simulatedPathIn(boot, args) : undefined;
    if (!boot || path === undefined) return call();
    const cause = `The subject gave ${path} to ${name}, whose native code cannot see the simulated disk.`;
    if (name === SQLITE) boot.refuse(new CannotCheck(cause, GO_NATIVE));
    givenPath.set(boot.caveats, name);
    // It may only be hashing the path, or it may fail later, in a callback.
    boot.caveats.add(
      'addon-given-path',
      `The subject gave a path under \`dir\` to ${name}, whose native code cannot see the simulated disk. ${GO_NATIVE}`,
    );
    try {
      return call();
    } catch (error) {
      return boot.refuse(new CannotCheck(cause, GO_NATIVE, { cause: error }));
    }
  };
  const proxy: AnyFunction = new Proxy(original, {
    apply: (target, self, args: unknown[]) => checked(args, () => Reflect.apply(target, self, args)),
    construct: (target, args: unknown[], newTarget) =>
      checked(args, () => Reflect.construct(target, args, newTarget === proxy ? target : newTarget) as object),
  });
  return proxy;
}

function simulatedPathIn({ layout }: BootContext, args: readonly unknown[]): string | undefined {
  return args
    .map((value) => (value instanceof URL && value.protocol === 'file:' ? fileURLToPath(value) : value))
    .filter((value): value is string => typeof value === 'string' && value.length < PATH_MAX)
    .map((text) => text.replace(/^file:(?=\/)/, ''))
    .find((text) => isAbsolute(text) && onDisk(bindPath(text), layout.binds));
}

function nameOf(id: string): string {
  if (id === SQLITE) return id;
  return `the addon ${PACKAGE.exec(id)?.[1]?.replace('\\', '/') ?? basename(id)}`;
}

export function nativeCodeBehind(caveats: Caveats, error: unknown): string | undefined {
  return addonBehind(error) ?? givenPath.get(caveats);
}

/** The addon in whose package an error, or its cause, was made. */
function addonBehind(error: unknown): string | undefined {
  const { stack, cause, code } = Object(error) as NodeJS.ErrnoException;
  if (code === 'ERR_SQLITE_ERROR') return SQLITE;
  const addon = Object.keys(cache).find((file) => {
    const folder = file.endsWith('.node') && PACKAGE.exec(file)?.[0];
    return folder && String(stack).includes(folder + sep);
  });
  if (addon) return nameOf(addon);
  return cause && cause !== error ? addonBehind(cause) : undefined;
}
