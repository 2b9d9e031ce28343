/**
 * The kernel's paths have slashes, and start at one root. A subject's are the host's. On Windows `C:\a` is `/C:/a` to the
 * kernel; elsewhere the two are the same.
 */
import { existsSync } from 'node:fs';
import { dirname, resolve, sep } from 'node:path';

export const IS_WINDOWS: boolean = sep === '\\';

/** Once for floppy disks, and so the least likely to be given out. */
const SPARE_DRIVES = ['B:', 'A:', 'Q:', 'W:', 'V:'];
const DEVICE_PREFIX = /^[\\/]{2}[?.][\\/](?=[a-z]:)/i;

/**
 * Where the simulated disk shows. Not even root can create a path under /sys, nor anyone on a drive that is not there, so
 * a call that escapes the simulation fails loudly.
 */
export const MOUNT: string = IS_WINDOWS
  ? `${SPARE_DRIVES.find((drive) => !existsSync(`${drive}\\`)) ?? 'B:'}\\sys\\powercut`
  : '/sys/powercut';

/** The folders above the mount that this host lacks, as the kernel spells them. Code that climbs from `dir` expects them. */
export const MISSING_ANCESTORS: readonly string[] = [dirname(MOUNT), dirname(dirname(MOUNT))]
  .filter((folder) => !existsSync(folder))
  .map((folder) => toKernel(folder).replace(/\/$/, ''));

/** An absolute path or a link's target, as the kernel spells it. */
export function toKernel(path: string): string {
  if (!IS_WINDOWS) return path;
  const slashed = path.replace(DEVICE_PREFIX, '').replaceAll('\\', '/');
  return slashed.replace(/^[a-z]:/i, (drive) => `/${drive.toUpperCase()}`);
}

export function toHost(path: string): string {
  return IS_WINDOWS ? path.replace(/^\/(?=[A-Z]:)/, '').replaceAll('/', '\\') : path;
}

/** The kernel's absolute form of a path. Windows drops `..` before it looks at any link, and other systems do not. */
export function absoluteFor(path: string, cwd: () => string): string {
  if (!IS_WINDOWS) return path.startsWith('/') ? path : `${cwd()}/${path}`;
  return toKernel(resolve(cwd(), path)) + (/[\\/]$/.test(path) ? '/' : '');
}

/** Whether an absolute path is the mount or begins with it. */
export function isUnderMount(path: string): boolean {
  return `${toKernel(path)}/`.startsWith(`${toKernel(MOUNT)}/`);
}
