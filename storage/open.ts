import nodeFs from 'node:fs';
import { isKernelPath, kernelLocks } from './admission/locks.ts';
import type { Locks } from './admission/locks.ts';
import { checkWaivers, examine } from './admission/preflight.ts';
import type { PreflightOptions } from './admission/preflight.ts';
import { NO_LOCKS, ON_WINDOWS } from './admission/refusals.ts';
import type { Refusal } from './admission/refusals.ts';
import { checkOptions } from './arguments.ts';
import type { Shape } from './arguments.ts';
import { StoreError, withTypedErrors } from './errors.ts';
import { absolutePath } from './generations/files.ts';
import type { FileSystem } from './generations/files.ts';
import { mindingOwners } from './generations/ownership.ts';
import type { Site } from './generations/site.ts';
import { resolveLimits } from './limits.ts';
import type { Limits } from './limits.ts';
import { Store } from './store.ts';

export interface StoreOptions {
  /** Whether to create the store if there is none. Default true. */
  readonly create?: boolean;
  /** Opens beside a writer, and writes nothing. Default false. */
  readonly readOnly?: boolean;
  /** Writes even where flushes promise nothing, such as on tmpfs. Default false. */
  readonly waiveDurability?: boolean | undefined;
  /** The codes of single refusals of `preflight` to waive. */
  readonly waive?: PreflightOptions['waive'];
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
  waive: ['object'],
  limits: ['object'],
  clock: ['function'],
  fs: ['object'],
  locks: ['object', 'false'],
  admission: ['function', 'false'],
};

function refuse(refusals: readonly Refusal[]): void {
  if (refusals.length === 0) return;
  throw new StoreError('NOT_ADMITTED', refusals.map(({ cause, remedy }) => `${cause} ${remedy}`).join('\n'));
}

export function siteAt(dir: string, options: StoreOptions): Site {
  const { fs = nodeFs, waiveDurability, waive = [], clock = () => Date.now() } = options;
  const limits = resolveLimits(options.limits);
  const real = (options.locks === undefined || options.admission === undefined) && isKernelPath(fs, dir);
  const locks = (options.locks ?? (real && kernelLocks())) || undefined;
  // Locks are judged below, where no waiver reaches, and only if they are to be the kernel's.
  const admission =
    options.admission ??
    (real && ((path: string) => examine(path, { waiveDurability, waive: [...waive, 'NO_LOCKS'] })));
  const ofSystem = real && process.platform === 'win32' ? [ON_WINDOWS] : undefined;
  return {
    dir,
    fs: real ? mindingOwners(fs, dir) : fs,
    locks,
    limits,
    clock,
    admit: () => refuse(ofSystem ?? (admission ? admission(dir).refusals : [])),
    requireLocks: () => refuse(ofSystem ?? (real && options.locks === undefined && !locks ? [NO_LOCKS] : [])),
    at: (other) => siteAt(other, options),
  };
}

async function siteInMemory(options: StoreOptions): Promise<Site> {
  const { memfs } = await import('memfs');
  const fs = memfs().fs as unknown as FileSystem;
  const site = siteAt('/store', { ...options, fs, locks: false, admission: false });
  // Its backup goes to a disk, where it can be found again.
  return { ...site, at: (other) => siteAt(other, options) };
}

/** Opens the store in `dir`, or a new one in memory for `':memory:'`. It resolves once the store is verified. */
export async function openStore(dir: string | URL, options: StoreOptions = {}): Promise<Store> {
  const { create = true, readOnly = false, waive } = checkOptions(options, OPTIONS);
  checkWaivers(waive);
  const site =
    dir === ':memory:' ? await siteInMemory(options) : withTypedErrors(() => siteAt(absolutePath(dir), options));
  return withTypedErrors(() => new Store(site, readOnly ? 'read' : create ? 'create' : 'write'));
}
