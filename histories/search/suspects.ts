import type { FindingKind } from '../../model/scenario.ts';
import type { Plan } from '../run/plan.ts';
import { comesAfter } from './explorer.ts';

/** The simplest failing history seen with one set of clues. It is plain data, so that it can cross threads. */
export interface Suspect {
  readonly kind: FindingKind;
  readonly clues: readonly string[];
  readonly workload: number;
  readonly rank: readonly number[];
  readonly plan: Plan;
}

const MOST_OF_A_KIND = 400;

/** Thins thousands of failing states down to a few that are worth shrinking. */
export class Suspects {
  readonly #byKind = new Map<FindingKind, Suspect[]>();

  /** Returns whether these clues are news. `make` is called only if the suspect is kept. */
  consider(kind: FindingKind, clues: readonly string[], rank: readonly number[], make: () => Suspect): boolean {
    const known = this.#byKind.get(kind) ?? [];
    // Whatever else went wrong in a history whose clues include a known suspect's was not needed.
    const simpler = known.find((other) => isSubset(other.clues, clues));
    if (simpler && (simpler.clues.length < clues.length || !comesAfter(simpler.rank, rank))) return false;
    const others = known.filter((other) => !isSubset(clues, other.clues));
    if (others.length < MOST_OF_A_KIND) this.#byKind.set(kind, [...others, make()]);
    return !simpler;
  }

  add(suspect: Suspect): void {
    this.consider(suspect.kind, suspect.clues, suspect.rank, () => suspect);
  }

  /** The simplest first. */
  list(): Suspect[] {
    const order = ({ clues, rank }: Suspect): number[] => [clues.length, ...rank];
    return [...this.#byKind.values()].flat().sort((a, b) => (comesAfter(order(a), order(b)) ? 1 : -1));
  }
}

export function isSubset(part: readonly string[], whole: readonly string[]): boolean {
  return part.every((clue) => whole.includes(clue));
}
