import fs from 'node:fs';
import { dirname } from 'node:path';
import { checkChoice, checkOptions } from '../arguments.ts';
import { ignoring, StoreError, systemCode, withTypedErrors } from '../errors.ts';
import { absolutePath } from '../generations/files.ts';
import { isCount } from '../limits.ts';
import { kernelLocks } from './locks.ts';
import { findMount } from './mounts.ts';
import { runProbes } from './probes.ts';
import type { Probe } from './probes.ts';
import {
  durabilityRefusals,
  NO_LOCKS,
  profileOf,
  readOnlyRefusal,
  spaceRefusal,
  UNDURABLE,
  WAIVABLE,
  warningsOf,
} from './refusals.ts';
import type { Refusal, Warning } from './refusals.ts';

export interface PreflightOptions {
  /** Admits a filesystem whose flushes promise nothing. The probes must still pass. Default false. */
  readonly waiveDurability?: boolean | undefined;
  /** The codes of single refusals to waive. */
  readonly waive?: readonly (typeof WAIVABLE)[number][] | undefined;
  /** The bytes that must be free. Default 0. */
  readonly minFree?: number | undefined;
}

export interface PreflightReport {
  readonly dir: string;
  readonly admitted: boolean;
  /** Such as `ext4`, or `unknown`. */
  readonly filesystem: string;
  readonly mountPoint: string | null;
  readonly mountOptions: readonly string[];
  /** The checker's `--fs` profile for this filesystem. */
  readonly profile: string;
  /** What a user other than root may still write, or `null` if that cannot be read. */
  readonly freeBytes: number | null;
  readonly probes: readonly Probe[];
  readonly refusals: readonly Refusal[];
  /** What would be refused, but for `waive` or `waiveDurability`. */
  readonly waived: readonly Refusal[];
  readonly warnings: readonly Warning[];
  readonly caveat: string;
}

const CAVEAT = 'A probe cannot prove that the drive honours flushes: only cutting its power can show that.';

function accessRemedy(dir: string): string {
  const [user, owner] = [process.geteuid?.(), ignoring('any', () => fs.statSync(dir).uid)];
  const remedy = 'Give this user the right to write there.';
  if (owner === undefined || owner === user) return remedy;
  return `${remedy} It is user ${user}, and ${dir} belongs to ${owner === 0 ? 'root' : `user ${owner}`}: see chown.`;
}

function probeRefusal({ name, error }: Probe, dir: string): Refusal {
  const remedies: Record<string, string> = {
    EACCES: accessRemedy(dir),
    ENOSPC: 'Free some space.',
    EDQUOT: 'Free some of the quota.',
  };
  return {
    code: 'PROBE_FAILED',
    cause: `The probe "${name}" ${error ? `failed with ${error}` : 'gave a wrong result'}.`,
    remedy: remedies[error ?? ''] ?? 'Use a writable directory on a filesystem that supports this.',
  };
}

/** The nearest of `path` and its ancestors that exists, and what keeps `path` from being a directory, if anything. */
function locate(path: string): { existing: string; obstacle?: Refusal } {
  const obstacle = (fault: string): Refusal => ({
    code: 'NOT_A_DIRECTORY',
    cause: `${path} ${fault}.`,
    remedy: 'Name a directory, or a path where one can be made.',
  });
  try {
    if (fs.statSync(path).isDirectory()) return { existing: path };
    return { existing: path, obstacle: obstacle('is not a directory') };
  } catch (error) {
    if (dirname(path) === path) throw error;
    const above = locate(dirname(path));
    const code = systemCode(error);
    // The probes say what is wrong with a directory that may not be entered.
    if (above.obstacle || code === 'EACCES') return above;
    if (code === 'EIO' || code === 'ENOMEM') throw error;
    if (code !== 'ENOENT') return { ...above, obstacle: obstacle(`cannot be reached (${code})`) };
    const isLink = ignoring(['ENOENT'], () => fs.lstatSync(path).isSymbolicLink());
    return isLink ? { ...above, obstacle: obstacle('is a link to nothing') } : above;
  }
}

export function checkWaivers(waive: unknown): void {
  if (waive === undefined) return;
  if (!Array.isArray(waive)) throw new StoreError('INVALID_ARGUMENT', 'waive must be a list of codes');
  for (const code of waive) checkChoice(code, 'a code to waive', WAIVABLE);
}

export function examine(dir: string, { waiveDurability, waive = [], minFree = 0 }: PreflightOptions): PreflightReport {
  const { existing, obstacle } = locate(dir);
  const mount = findMount(existing);
  const locks = kernelLocks();
  const space = ignoring(['EACCES', 'ENOSYS'], () => fs.statfsSync(existing));
  const freeBytes = space ? space.bavail * space.bsize : null;
  const unwritable = obstacle ?? readOnlyRefusal(mount);
  const probes = unwritable ? [] : runProbes(existing, locks);
  const found = [
    unwritable,
    ...durabilityRefusals(mount),
    spaceRefusal(freeBytes, minFree),
    ...probes
      .filter(({ passed }) => !passed)
      .map((probe) => (probe.name === 'locks' && !locks ? NO_LOCKS : probeRefusal(probe, existing))),
  ].filter((refusal) => refusal !== undefined);
  const waivedCodes = new Set<string>([...waive, ...(waiveDurability ? UNDURABLE : [])]);
  const refusals = found.filter(({ code }) => !waivedCodes.has(code));
  return {
    dir,
    admitted: refusals.length === 0,
    filesystem: mount?.type ?? 'unknown',
    mountPoint: mount?.point ?? null,
    mountOptions: mount?.options ?? [],
    profile: profileOf(mount),
    freeBytes,
    probes,
    refusals,
    waived: found.filter(({ code }) => waivedCodes.has(code)),
    warnings: warningsOf(mount),
    caveat: CAVEAT,
  };
}

/** Says whether data in `dir`, which need not exist yet, would be durable. It leaves nothing behind. */
export async function preflight(dir: string | URL, options: PreflightOptions = {}): Promise<PreflightReport> {
  const { waive, minFree = 0 } = checkOptions(options, {
    waiveDurability: ['boolean'],
    waive: ['object'],
    minFree: ['number'],
  });
  checkWaivers(waive);
  if (!isCount(minFree)) throw new StoreError('INVALID_ARGUMENT', 'minFree must be a whole number of bytes, 0 or more');
  return withTypedErrors(() => examine(absolutePath(dir), options));
}
