import type { Arbitrary } from 'fast-check';
import { CannotCheck } from '../../base/cannot-check.ts';
import { invalid } from '../../base/input.ts';
import { present } from '../../base/invariant.ts';
import { randomStream } from '../../base/random.ts';
import type { Behaviour } from '../../model/scenario.ts';
import { copyOf } from '../../model/state.ts';

const MOST_OPERATIONS = 100_000;

/** The operations of one history. The engine names an operation by its place in this list. */
export interface Workload {
  /** Which generated list this is, or 0. */
  readonly number: number;
  readonly operations: readonly unknown[];
  /** Each operation's place in the list as first given. Shrinking keeps these, and so each one's random numbers. */
  readonly ids: readonly number[];
  /** If generated values were shrunk: fast-check's path from the list that it drew to these. */
  readonly path?: string | undefined;
}

export function isGenerated({ operations }: Behaviour): boolean {
  return !Array.isArray(operations);
}

/** What has fast-check draw one list. */
export function drawing(seed: number, number: number): { seed: number; numRuns: 1; unbiased: true } {
  return { seed: Math.floor(randomStream(seed, 'workload', number)() * 2 ** 31), numRuns: 1, unbiased: true };
}

export async function workloadOf(scenario: Behaviour, seed: number, number: number, path?: string): Promise<Workload> {
  let operations: unknown = scenario.operations;
  if (isGenerated(scenario)) {
    const { sample } = await import('fast-check');
    [operations] = sample(operations as Arbitrary<unknown>, { ...drawing(seed, number), ...(path && { path }) });
  }
  if (!Array.isArray(operations)) throw invalid('generated operations', operations, 'a list, as from fc.array(...)');
  if (operations.length > MOST_OPERATIONS) {
    throw new CannotCheck(
      `The scenario has ${operations.length} operations, past the limit of ${MOST_OPERATIONS}.`,
      'Use fewer: crash bugs show in short histories.',
    );
  }
  return { number, operations, ids: [...operations.keys()], path };
}

export function withOnly({ number, operations, ids, path }: Workload, kept: readonly number[]): Workload {
  const byId = new Map(ids.map((id, place) => [id, operations[place]]));
  return { number, operations: kept.map((id) => byId.get(id)), ids: kept, path };
}

export function placesOf({ ids }: Workload): number[] {
  return [...ids.keys()];
}

export function idAt({ ids }: Workload, place: number): number {
  return present(ids[place], 'a place lies within its workload');
}

/** An operation as a machine takes it. The subject gets a copy, so that it cannot change the operation for later boots. */
export function requestAt(workload: Workload, place: number): { index: number; operation: unknown } {
  return { index: idAt(workload, place), operation: copyOf(workload.operations[place]) };
}
