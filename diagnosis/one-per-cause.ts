// Which findings are told, and in what order. A check and a merge of shards choose alike.
import type { Finding, Identity } from '../formats/report.ts';
import type { Signature } from '../histories/search/signature.ts';
import type { Cause } from './cause.ts';
import { idOf } from './identity/id.ts';

/** Of two showings of one cause the simpler is told, and a history that loses nothing is the simplest. */
export function fewestCausesFirst(a: { readonly signature: Signature }, b: typeof a): number {
  return a.signature.causes.length - b.signature.causes.length;
}

/** Maintainers dismiss what no real filesystem does. */
export function realFirst(a: { readonly finding: Pick<Finding, 'profiles'> }, b: typeof a): number {
  const isReal = ({ finding }: typeof a): number => Number(Object.values(finding.profiles).includes(true));
  return isReal(b) - isReal(a);
}

/** One failing history, as far as it takes to tell whether another has the same cause. It is plain data. */
export interface Showing extends Pick<Cause, 'id' | 'line' | 'marks'> {
  readonly kind: Finding['kind'];
  /** Whether another showing of its cause may say more, with a proof or a pattern. */
  readonly isTentative: boolean;
  readonly identity: Identity | undefined;
}

export type Names = Pick<Finding, 'id' | 'cause' | 'identity'>;

/** The first item of each cause and kind, with the names of its finding. It answers for the later ones too. */
export function onePerCauseAndKind<T extends { readonly showing: Showing }>(items: readonly T[]): [T, Names][] {
  const all = items.map(({ showing }) => showing);
  const causes = new Map<Showing, string>();
  const told = new Map<T, Names>();
  for (const item of items.toSorted((a, b) => Number(a.showing.isTentative) - Number(b.showing.isTentative))) {
    const { showing } = item;
    const isTaken = (id: string): boolean => [...told.values()].some((names) => names.id === id);
    let { id } = showing;
    while (isTaken(id)) id = idOf(id);
    const cause = [...causes].find(([other]) => isSameCause(other, showing))?.[1] ?? id;
    causes.set(showing, cause);

    const own = showing.identity && {
      ...showing.identity,
      ids: [...showing.identity.ids, ...idsAtSameLine(showing, all)],
    };
    const [first, names] =
      [...told].find(([other, it]) => it.cause === cause && other.showing.kind === showing.kind) ?? [];
    if (!first || !names) told.set(item, { id, cause, ...(own && { identity: joined(own, own) }) });
    else if (own && names.identity) told.set(first, { ...names, identity: joined(names.identity, own) });
  }
  return [...told];
}

function isSameCause(a: Showing, b: Showing): boolean {
  return a.marks.includes(b.marks[0] ?? '') || b.marks.includes(a.marks[0] ?? '');
}

/** The first release told a line again only for a new kind, so its baselines hold one id for all of these. */
function idsAtSameLine(showing: Showing, all: readonly Showing[]): string[] {
  const earlier = all.slice(0, all.indexOf(showing));
  if (!showing.line || !earlier.some(({ kind }) => kind === showing.kind)) return [];
  return earlier.filter(({ line }) => line === showing.line).map(({ id }) => id);
}

function joined(a: Identity, b: Identity): Identity {
  return { ...a, ids: [...new Set([...a.ids, ...b.ids])], paths: [...new Set([...a.paths, ...b.paths])].sort() };
}
