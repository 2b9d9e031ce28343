// Finding and listing names on a system that ignores their case or their Unicode normalization.
import { foldName, type Blindness } from '../../faults/disk/spelling.ts';
import type { Inode } from '../../faults/disk/view.ts';
import type { Kernel } from './kernel.ts';

function blindnessOf({ rules }: Kernel): Blindness | undefined {
  const toCase = rules['names-ignore-case'];
  const toNormalization = rules['names-ignore-normalization'];
  return toCase || toNormalization ? { toCase, toNormalization } : undefined;
}

/** How a directory spells a name that it does not hold letter for letter. Nothing if it lacks the name. */
export function otherSpelling(kernel: Kernel, directory: Inode, name: string): string | undefined {
  const blindness = blindnessOf(kernel);
  if (!blindness) return undefined;
  const wanted = foldName(name, blindness);
  return kernel.disk.list(directory, foldName(name)).find((other) => foldName(other, blindness) === wanted);
}

/** A power cut can keep a name and lose the removal of its other spelling. Such a system would hold only one. */
export function namesIn(kernel: Kernel, directory: Inode): readonly string[] {
  const names = kernel.disk.list(directory);
  const blindness = blindnessOf(kernel);
  return blindness ? [...new Map(names.map((name) => [foldName(name, blindness), name])).values()] : names;
}
