import fs from 'node:fs';
import { dirname } from 'node:path';
import { checkOptions } from '../arguments.ts';
import { ignoring, systemCode, withTypedErrors } from '../errors.ts';
import { absolutePath } from '../generations/files.ts';
import { findMount } from './mounts.ts';
import { runProbes } from './probes.ts';
import type { Probe } from './probes.ts';
import { durabilityRefusals, profileOf, readOnlyRefusal } from './refusals.ts';
import type { Refusal } from './refusals.ts';

export interface PreflightOptions {
  /** Admits a filesystem whose flushes promise nothing. The probes must still pass. Default false. */
  readonly waiveDurability?: boolean | undefined;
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
  readonly probes: readonly Probe[];
  readonly refusals: readonly Refusal[];
  /** What would be refused, but for `waiveDurability`. */
  readonly waived: readonly Refusal[];
  readonly caveat: string;
}

const CAVEAT = 'A probe cannot prove that the drive honours flushes: only cutting its power can show that.';

function probeRefusal({ name, error }: Probe): Refusal {
  const remedies: Record<string, string> = {
    EACCES: 'Give this user the right to write there.',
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
    if (code !== 'ENOENT') return { ...above, obstacle: obstacle(`cannot be reached (${code})`) };
    const isLink = ignoring(['ENOENT'], () => fs.lstatSync(path).isSymbolicLink());
    return isLink ? { ...above, obstacle: obstacle('is a link to nothing') } : above;
  }
}

export function examine(dir: string, { waiveDurability = false }: PreflightOptions): PreflightReport {
  const { existing, obstacle } = locate(dir);
  const mount = findMount(existing);
  const unwritable = obstacle ?? readOnlyRefusal(mount);
  const probes = unwritable ? [] : runProbes(existing);
  const undurable = durabilityRefusals(mount);
  const refusals = [
    ...(unwritable ? [unwritable] : []),
    ...(waiveDurability ? [] : undurable),
    ...probes.filter(({ passed }) => !passed).map(probeRefusal),
  ];
  return {
    dir,
    admitted: refusals.length === 0,
    filesystem: mount?.type ?? 'unknown',
    mountPoint: mount?.point ?? null,
    mountOptions: mount?.options ?? [],
    profile: profileOf(mount),
    probes,
    refusals,
    waived: waiveDurability ? undurable : [],
    caveat: CAVEAT,
  };
}

/** Says whether a store in `dir`, which need not exist yet, would be durable. It leaves nothing behind. */
export async function preflight(dir: string | URL, options: PreflightOptions = {}): Promise<PreflightReport> {
  return withTypedErrors(() => examine(absolutePath(dir), checkOptions(options, { waiveDurability: ['boolean'] })));
}
