import { PAGE } from '../../faults/disk/view.ts';
import { admits, type Tree } from '../profiles/admits.ts';
import { runsOf, type Recording } from './programs.ts';

const MOST_STALE_PAGES = 3;

function* withPagesZeroed(tree: Tree, most: number): Generator<Tree> {
  for (const [path, runs] of Object.entries(tree)) {
    const bytes = runs?.map(([byte, count]) => byte.repeat(count)).join('') ?? '';
    for (let at = 0; at < bytes.length; at += PAGE) {
      const page = bytes.slice(at, at + PAGE);
      const zeros = '\0'.repeat(page.length);
      if (page === zeros) continue;
      const zeroed = { ...tree, [path]: runsOf(bytes.slice(0, at) + zeros + bytes.slice(at + PAGE)) };
      yield zeroed;
      if (most > 1) yield* withPagesZeroed(zeroed, most - 1);
    }
  }
}

/** Names the known way, if any, in which a tree goes beyond its profile. docs/real-kernel.md lists them. */
export async function knownException({ calls, seen: [one] }: Recording) {
  const { fs, after, tree } = one!;
  if (fs === 'ext4-writeback') {
    // The profile has such pages hold zeros or a fixed pattern, not the very bytes of another file.
    for (const zeroed of withPagesZeroed(tree, MOST_STALE_PAGES)) {
      if (await admits(calls, after, zeroed, fs)) return 'stale bytes';
    }
  }
  if (fs === 'btrfs') {
    for (const [at, { op, path }] of calls.slice(0, after).entries()) {
      if (op !== 'rename') continue;
      // The same program, but the rename is a link and an unlink, which can survive apart.
      const parted = [
        { op: 'link', path, to: 'parted' },
        { op: 'unlink', path },
        { ...calls[at]!, path: 'parted' },
      ];
      if (await admits(calls.toSpliced(at, 1, ...parted), after + 2, tree, fs)) return 'a rename lost both names';
    }
  }
  return undefined;
}
