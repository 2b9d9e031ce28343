import { PAGE } from '../../faults/disk/view.ts';
import { admits, type Tree } from '../profiles/admits.ts';
import { runsOf, type Recording } from './programs.ts';

const MOST_STALE_PAGES = 3;

function* withPagesOf(fill: string, tree: Tree, most: number): Generator<Tree> {
  for (const [path, runs] of Object.entries(tree)) {
    const bytes = runs?.map(([byte, count]) => byte.repeat(count)).join('') ?? '';
    for (let at = 0; at < bytes.length; at += PAGE) {
      const page = bytes.slice(at, at + PAGE);
      const filled = fill.repeat(page.length);
      if (page === filled) continue;
      const changed = { ...tree, [path]: runsOf(bytes.slice(0, at) + filled + bytes.slice(at + PAGE)) };
      yield changed;
      if (most > 1) yield* withPagesOf(fill, changed, most - 1);
    }
  }
}

/** The bytes of the starting files whose blocks these calls give back. */
function freedFills(calls: Recording['calls']) {
  const fills = new Map([
    ['a', 'A'],
    ['b', 'B'],
    ['d/c', 'C'],
  ]);
  const freed = new Set<string | undefined>();
  for (const { op, path, to } of calls) {
    const moved = fills.get(path);
    if (op === 'rename') freed.add(fills.get(to!));
    if (op === 'unlink' || op === 'truncate' || op === 'writeFile') freed.add(moved);
    if (op === 'rename' || op === 'link') fills.set(to!, moved!);
    if (op === 'rename' || op === 'unlink') fills.delete(path);
  }
  return [...freed].filter((fill) => fill !== undefined);
}

/** Names the known way, if any, in which a tree goes beyond its profile. docs/real-kernel.md lists them. */
export async function knownException({ calls, seen: [one] }: Recording) {
  const { fs, after, tree } = one!;
  if (fs === 'ext4-writeback') {
    // The profile has such pages hold zeros or a fixed pattern, not the very bytes of another file.
    for (const zeroed of withPagesOf('\0', tree, MOST_STALE_PAGES)) {
      if (await admits(calls, after, zeroed, fs)) return 'stale bytes';
    }
    for (const fill of freedFills(calls.slice(0, after))) {
      for (const restored of withPagesOf(fill, tree, 2)) {
        if (await admits(calls, after, restored, fs)) return 'a freed block was reused';
      }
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
