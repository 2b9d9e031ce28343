/**
 * Where the tail to merge begins, among the sizes of runs or layers, oldest first. It begins at the oldest that is no
 * larger than all after it, so an item is copied again only when its company has doubled. `cap` bounds the work of one
 * merge, and gives way only to the rule that the newer half always goes, which keeps merges rare.
 */
export function tailToMerge(sizes: readonly number[], cap: number): number {
  let start = Math.max(0, Math.min(sizes.length >> 1, sizes.length - 2));
  let newer = 0;
  for (const [at, size] of [...sizes.entries()].reverse()) {
    if (newer + size > cap) break;
    if (size <= newer) start = Math.min(start, at);
    newer += size;
  }
  return start;
}
