import type { FileRecord } from '../disk/file-record.ts';
import { between } from '../disk/versions.ts';
import { PAGE } from '../disk/view.ts';

/** Between sizes further apart than this many pages, the boundaries tried are evenly spaced. */
const MOST_BOUNDARIES = 1024;

/** The first, middle and last byte at which bytes `start` to `end` can stop early. */
export function tearPoints(start: number, end: number): number[] {
  return [...new Set([end - 1, start + Math.floor((end - start) / 2), start + 1])].filter(
    (at) => at > start && at < end,
  );
}

/** The sizes that a file can have when its size at `floor` is durable: the latest first, that one last. */
export function possibleSizes(record: FileRecord, floor: number, cut: number, wholePages: boolean): number[] {
  const durable = record.sizeAt(floor);
  const changes = between(record.sizes, floor, cut);
  const latest = changes.at(-1);
  if (!latest) return [durable];

  const sizes = new Set<number>();
  let least = durable;
  let most = durable;
  for (const { size, appendedFrom } of changes.toReversed()) {
    sizes.add(size);
    if (!wholePages && appendedFrom !== undefined) for (const torn of tearPoints(appendedFrom, size)) sizes.add(torn);
    least = Math.min(least, size);
    most = Math.max(most, size);
  }
  const stride = PAGE * Math.max(1, Math.ceil((most - least) / PAGE / MOST_BOUNDARIES));
  for (let size = Math.floor(most / PAGE) * PAGE; size > least; size -= stride) sizes.add(size);
  if (durable !== latest.size) sizes.delete(durable);
  sizes.add(durable);

  const needed = neededSize(record, floor, cut);
  return [...sizes].filter((size) => size >= needed);
}

/** A write under O_SYNC keeps the file long enough to hold it, unless a later truncation is in play. */
function neededSize(record: FileRecord, floor: number, cut: number): number {
  let needed = 0;
  for (const { at, size } of between(record.leastSizes, floor, cut)) {
    const later = between(record.sizes, at, cut).reduce((least, change) => Math.min(least, change.size), size);
    needed = Math.max(needed, later);
  }
  return needed;
}
