import { textOfName } from '../../faults/disk/tree.ts';
import type { CallContext, Enclosure } from './call-context.ts';

const WRITES = /O_WRONLY|O_RDWR|O_CREAT|O_TRUNC/;

/** By call: the arguments that name what it changes, and whether it follows a link there. */
const CHANGED: Readonly<Record<string, { readonly at: readonly number[]; readonly follows: boolean }>> = {
  openat: { at: [0], follows: true },
  truncateat: { at: [0], follows: true },
  fchmodat: { at: [0], follows: true },
  utimensat: { at: [0], follows: false },
  mkdirat: { at: [0], follows: false },
  mknodat: { at: [0], follows: false },
  unlinkat: { at: [0], follows: false },
  symlinkat: { at: [1], follows: false },
  linkat: { at: [2], follows: false },
  renameat2: { at: [0, 2], follows: false },
};

/** A change that a read-only bind has stopped counts too, since without the bind it would have been made. */
export function refuseChangeOutside(it: CallContext, name: string, enclosure: Enclosure): void {
  const changed = CHANGED[name];
  if (!changed || !(it.ok || it.call.error === 'EROFS')) return;
  if (name === 'openat' && !WRITES.test(it.argument(2))) return;
  for (const index of changed.at) {
    const place = it.place(index, changed.follows);
    // A pipe or a socket has no path.
    const path = place.mounted ? '' : it.around.paths.absolute(place);
    const refusal = path && enclosure.refusalOf(textOfName(path));
    if (refusal) throw refusal;
  }
}
