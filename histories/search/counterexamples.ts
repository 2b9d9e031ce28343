import { compareLists } from '../../base/lists.ts';
import type { Schedule } from '../../faults/schedule.ts';
import type { FindingKind } from '../../model/scenario.ts';
import { isWithin, lengthOf, type Signature } from './signature.ts';

/** The simplest failing history seen with one signature. It is plain data, so that it can go to another process. */
export interface Counterexample {
  readonly kind: FindingKind;
  readonly signature: Signature;
  readonly workload: number;
  /** Of the search that found it. */
  readonly depth: number;
  /** Orders the histories of a search, the simplest first. */
  readonly rank: readonly number[];
  readonly schedule: Schedule;
}

type Ranked = Pick<Counterexample, 'signature' | 'rank'>;

const MOST_OF_A_KIND = 400;

/** Thins thousands of failing states down to a few that are worth shrinking. */
export class Counterexamples {
  readonly #byKind = new Map<FindingKind, Counterexample[]>();

  /** Returns whether the signature is news. `schedule` is called only if the history is kept. */
  consider(found: Omit<Counterexample, 'schedule'>, schedule: () => Schedule): boolean {
    const known = this.#byKind.get(found.kind) ?? [];
    // Whatever else went wrong in a history whose signature includes a known one was not needed.
    const simpler = known.find(({ signature }) => isWithin(signature, found.signature));
    if (simpler && simplestFirst(simpler, found) <= 0) return false;
    const others = known.filter(({ signature }) => !isWithin(found.signature, signature));
    if (others.length < MOST_OF_A_KIND) this.#byKind.set(found.kind, [...others, { ...found, schedule: schedule() }]);
    return !simpler;
  }

  static joining(shares: readonly (readonly Counterexample[])[]): Counterexample[] {
    const all = new Counterexamples();
    // A search goes deeper only if it has no finding, and one share could not know that another had.
    const depth = Math.min(...shares.flat().map((found) => found.depth));
    for (const found of shares.flat()) if (found.depth === depth) all.consider(found, () => found.schedule);
    return all.list();
  }

  list(): Counterexample[] {
    return [...this.#byKind.values()].flat().sort(simplestFirst);
  }
}

export function simplestFirst(a: Ranked, b: Ranked): number {
  return lengthOf(a.signature) - lengthOf(b.signature) || compareLists(a.rank, b.rank);
}
