import { throughBinds, type Bind } from '../../faults/disk/binds.ts';
import { textOfNames } from '../../faults/disk/tree.ts';
import { MISSING_ANCESTORS, MOUNT, toKernel } from './host-paths.ts';

export const KERNEL_MOUNT: string = toKernel(MOUNT);

export const PATH_MAX = 4096;
export const NAME_MAX = 255;

/** A path from the disk's root. */
export interface KernelPath {
  /** Byte strings. `.` and `..` are kept, since what they mean depends on symbolic links. */
  readonly names: readonly string[];
  /** Whether it ends in a slash, which only a directory may. */
  readonly slash: boolean;
  readonly tooLong: boolean;
  /** For people: relative to `dir`. */
  readonly text: string;
}

const MOUNT_NAMES = namesOf(KERNEL_MOUNT);

export function namesOf(path: string): string[] {
  return path.split('/').filter((name) => name !== '');
}

/** Where an absolute byte string leads on the disk, by a bind or by the mount. Nothing if it ends elsewhere. */
export function onDisk(absolute: string, binds: readonly Bind[]): KernelPath | undefined {
  const bound = binds.length > 0 ? throughBinds(binds, absolute) : undefined;
  return underMount(bound === undefined ? absolute : KERNEL_MOUNT + bound);
}

function underMount(absolute: string): KernelPath | undefined {
  const all = namesOf(absolute);
  const reached: string[] = [];
  let entered = -1;
  for (const [index, name] of all.entries()) {
    if (name === '..') reached.pop();
    else if (name !== '.') reached.push(name);
    if (!MOUNT_NAMES.every((wanted, depth) => reached[depth] === wanted)) entered = -1;
    else if (entered < 0) entered = index + 1;
  }
  if (entered < 0) return MISSING_ANCESTORS.includes(`/${reached.join('/')}`) ? underMount(KERNEL_MOUNT) : undefined;
  return {
    names: all.slice(entered),
    slash: absolute.endsWith('/'),
    tooLong: absolute.length >= PATH_MAX,
    text: textOfNames(reached.slice(MOUNT_NAMES.length)),
  };
}
