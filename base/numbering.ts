const NUMBERING = /(?<=tmp)[\w.-]{6,}|[0-9a-f]*[0-9][0-9a-f]*(?:-[0-9a-f]{4,})*|[a-f]{8,}/gi;

/** A path with `#` for each counter, pid or random part. Finding ids and baselines hold the result. */
export function unnumbered(path: string): string {
  return path.replaceAll(NUMBERING, '#');
}
