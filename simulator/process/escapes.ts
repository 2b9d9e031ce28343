// Ways in which code that was not loaded afresh can miss the simulated disk.
import Module from 'node:module';
import { CannotCheck } from '../../base/cannot-check.ts';
import { isUnderMount } from '../kernel/host-paths.ts';
import { watchIfNative } from './addons.ts';
import { type BootContext, callingBoot, liveBoot } from './context.ts';

/** What the real kernel answers for a path under the mount. */
const REAL_CODES = new Set(['ENOENT', 'EPERM', 'EACCES', 'EROFS']);
const AS_A_FILE = 'Give the scenario as a file or URL, so that its modules are loaded afresh';

// Paths and not errors, since a subject may throw a copy of the error that it was given.
const failedPaths = new WeakMap<BootContext, Set<string>>();

export function noteSimulatedFailure(path: string): void {
  const boot = liveBoot();
  if (boot) failedPaths.set(boot, (failedPaths.get(boot) ?? new Set<string>()).add(path));
}

/** A system error about `dir` that the simulation never gave came from the real disk. */
export function escapeIn(boot: BootContext, error: unknown): CannotCheck | undefined {
  const { code = '', errno, path, syscall } = (error ?? {}) as NodeJS.ErrnoException;
  if (!REAL_CODES.has(code) || !errno || !syscall || typeof path !== 'string') return undefined;
  if (!isUnderMount(path) || failedPaths.get(boot)?.has(path)) return undefined;
  return new CannotCheck(
    `The subject's ${syscall} of ${path} went to the real disk, and failed with ${code}.`,
    `A module that loads before powercut can keep the real node:fs. ${AS_A_FILE}, or import powercut first. ` +
      'If the subject uses an addon, a worker or a child process, set `native: true`.',
    { cause: error },
  );
}

/** Node's loader looks for files on the real disk. A subject that catches its error would seem to have no data. */
export function patchRequire(): void {
  const original = Reflect.get(Module.prototype, 'require');
  Module.prototype.require = function (this: Module, id: string): unknown {
    if (typeof id === 'string' && isUnderMount(id)) {
      callingBoot()?.refuse(
        new CannotCheck(
          `The subject called Node's own require on ${id}, which cannot see the simulated disk.`,
          `${AS_A_FILE}, and leave the caller out of \`shared\`.`,
        ),
      );
    }
    const exports: unknown = original.call(this, id);
    if (callingBoot()) watchIfNative(id, exports);
    return exports;
  };
}
