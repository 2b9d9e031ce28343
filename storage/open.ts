import nodeFs from 'node:fs';
import { isKernelPath, kernelLocks } from './admission/locks.ts';
import type { Locks } from './admission/locks.ts';
import { examine } from './admission/preflight.ts';
import type { Refusal } from './admission/refusals.ts';
import { checkOptions } from './arguments.ts';
import type { Shape } from './arguments.ts';
import { StoreError, withTypedErrors } from './errors.ts';
import { absolutePath } from './generations/files.ts';
import type { FileSystem } from './generations/files.ts';
import { resolveLimits } from './limits.ts';
import type { Limits } from './limits.ts';
import { Store } from './store.ts';

export interface StoreOptions {
  /** Whether to create the store if there is none. Default true. */
  readonly create?: boolean;
  /** Opens beside a writer, and writes nothing. Default false. */
  readonly readOnly?: boolean;
  /** Writes even where flushes promise nothing, such as on tmpfs. Default false. */
  readonly waiveDurability?: boolean;
  readonly limits?: Partial<Limits>;
  /** Milliseconds since 1970. Default `Date.now`. */
  readonly clock?: () => number;
  /** Default `node:fs`. */
  readonly fs?: FileSystem;
  /** Default: the kernel's, or none if `fs` does not lead to the kernel, as a simulated disk does not. */
  readonly locks?: Locks | false;
  /** Asked before the first write. Default: `preflight`, or none if `fs` does not lead to the kernel. */
  readonly admission?: ((dir: string) => { readonly refusals: readonly Refusal[] }) | false;
}

const OPTIONS: Shape<StoreOptions> = {
  create: ['boolean'],
  readOnly: ['boolean'],
  waiveDurability: ['boolean'],
  limits: ['object'],
  clock: ['function'],
  fs: ['object'],
  locks: ['object', 'false'],
  admission: ['function', 'false'],
};

function open(dir: string, options: StoreOptions): Store {
  const { fs = nodeFs, create = true, readOnly = false, waiveDurability = false, clock = () => Date.now() } = options;
  const limits = resolveLimits(options.limits);
  const real = (options.locks === undefined || options.admission === undefined) && isKernelPath(fs, dir);
  const locks = (options.locks ?? (real && kernelLocks)) || undefined;
  const admission = options.admission ?? (real && ((path: string) => examine(path, { waiveDurability })));
  const admit = (): void => {
    const refusals = admission ? admission(dir).refusals : [];
    if (refusals.length === 0) return;
    throw new StoreError('NOT_ADMITTED', refusals.map(({ cause, remedy }) => `${cause} ${remedy}`).join('\n'));
  };
  return new Store({ dir, fs, locks, limits, clock, admit }, readOnly ? 'read' : create ? 'create' : 'write');
}

/** Opens the store in `dir`, or a new one in memory for `':memory:'`. It resolves once the store is verified. */
export async function openStore(dir: string | URL, options: StoreOptions = {}): Promise<Store> {
  checkOptions(options, OPTIONS);
  if (dir !== ':memory:') return withTypedErrors(() => open(absolutePath(dir), options));
  const { memfs } = await import('memfs');
  const fs = memfs().fs as unknown as FileSystem;
  return withTypedErrors(() => open('/store', { ...options, fs, locks: false, admission: false }));
}
