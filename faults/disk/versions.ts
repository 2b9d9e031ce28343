/** Something that became true at position `at` of a log. */
export interface Version {
  readonly at: number;
}

function isBefore(version: Version | undefined, cut: number): boolean {
  return version !== undefined && version.at < cut;
}

/** The index of the last version made before the cut, or -1. */
export function indexBefore(versions: readonly Version[], cut: number): number {
  let high = versions.length - 1;
  if (high < 0 || isBefore(versions[high], cut)) return high;
  let low = -1;
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (isBefore(versions[middle], cut)) low = middle;
    else high = middle;
  }
  return low;
}

export function lastBefore<T extends Version>(versions: readonly T[], cut: number): T | undefined {
  const index = indexBefore(versions, cut);
  return index < 0 ? undefined : versions[index];
}

/** The versions made at `from` or later, and before the cut. */
export function between<T extends Version>(versions: readonly T[], from: number, cut: number): T[] {
  return versions.slice(indexBefore(versions, from) + 1, indexBefore(versions, cut) + 1);
}
