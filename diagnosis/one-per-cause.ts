// Which findings are told, and in what order. A check and a merge of shards choose alike.
import type { Finding } from '../formats/report.ts';
import type { Signature } from '../histories/search/signature.ts';

/** Of two showings of one cause the simpler is told, and a history that loses nothing is the simplest. */
export function fewestCausesFirst(a: { readonly signature: Signature }, b: typeof a): number {
  return a.signature.causes.length - b.signature.causes.length;
}

/** Maintainers dismiss what no real filesystem does. */
export function realFirst(a: { readonly finding: Pick<Finding, 'profiles'> }, b: typeof a): number {
  const isReal = ({ finding }: typeof a): number => Number(Object.values(finding.profiles).includes(true));
  return isReal(b) - isReal(a);
}

/** Says of each cause in turn whether to tell it. One line can fail in several ways, and is told again only for a new kind. */
export class CauseFilter {
  readonly #causes = new Set<string>();
  readonly #places = new Set<string | undefined>();
  readonly #kinds = new Set<string>();

  isNew(cause: string, place: string | undefined, kind: string): boolean {
    if (this.#causes.has(cause) || (place && this.#places.has(place) && this.#kinds.has(kind))) return false;
    this.#causes.add(cause);
    this.#places.add(place);
    this.#kinds.add(kind);
    return true;
  }
}
