/** Says which files a fault harmed, and how. */
import { inodeAt, textOfName } from '../faults/disk/tree.ts';
import type { View } from '../faults/disk/view.ts';
import { areSame, holdsAt, type Content, type Files } from './compared-files.ts';

const MOST_NAMED = 4;
const LIST = new Intl.ListFormat('en');

/** Such as `notes.txt is gone, and notes.txt.gz is empty`. Files that are as they should be come last. */
export function harmIn(view: View, before: Files, after: Files): string {
  const told = [...new Set([...before.keys(), ...after.keys()])].flatMap((path) => {
    const [old, meant] = [before.get(path), after.get(path)];
    const isUntouched = old && areSame(old, meant) && holdsAt(view, path, old);
    return isUntouched ? [] : [{ path, how: conditionOf(view, path, old, meant) }];
  });
  const clauses = told
    .toSorted((a, b) => Number(a.how === 'is new') - Number(b.how === 'is new'))
    .map(({ path, how }) => `${textOfName(path)} ${how}`);
  return clauses.length === 2 ? clauses.join(', and ') : listOf(clauses);
}

function conditionOf(view: View, path: string, old: Content | undefined, meant: Content | undefined): string {
  const inode = inodeAt(view, path);
  if (!inode) return old ? 'is gone' : 'is missing';
  if (meant && holdsAt(view, path, meant)) return 'is new';
  if (old && holdsAt(view, path, old)) return meant ? 'is still the old one' : 'is still there';
  if (inode.kind !== 'file') return `is another ${inode.kind}`;
  const size = view.size(inode);
  const whole = meant?.bytes.length ?? 0;
  if (size === 0) return 'is empty';
  if (size < whole && size !== old?.bytes.length) return `has ${size} of its ${whole} bytes`;
  return old ? 'is neither the old one nor the new' : 'has wrong bytes';
}

export function namesOf(paths: Iterable<string>): string {
  return listOf([...paths].map(textOfName));
}

function listOf(items: readonly string[]): string {
  const more = items.length - MOST_NAMED;
  return LIST.format(more > 1 ? [...items.slice(0, MOST_NAMED), `${more} more`] : items);
}
