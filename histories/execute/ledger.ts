import { invariant } from '../../base/invariant.ts';
import type { Expectations } from '../../model/expectations.ts';
import { afterExchange, atStart, type Linearizations } from '../../model/linearizations.ts';
import type { Mark } from './trace.ts';

const MOST_SHARED = 1024;

/**
 * Works out what a boot owed after each of its marks. Most first boots tell their caller the same. Those get the same
 * objects, by which the judge knows their oracles, and so share all that has been worked out for one of them.
 */
export class Ledger {
  readonly #expectations: Expectations;
  readonly #sharedStart: Linearizations;
  /** A trie: what follows each shared entry, by the mark. */
  readonly #next = new Map<Linearizations, Map<string, Linearizations>>();

  constructor(expectations: Expectations) {
    this.#expectations = expectations;
    this.#sharedStart = atStart(expectations.empty);
    this.#next.set(this.#sharedStart, new Map());
  }

  /** Which orders of overlapping operations are merged depends on what has been learned by then, so those share nothing. */
  start(mayOverlap: boolean): Linearizations {
    return mayOverlap ? atStart(this.#expectations.empty) : this.#sharedStart;
  }

  /** One for each number of marks. */
  async along(first: Linearizations, marks: readonly Mark[]): Promise<Linearizations[]> {
    const all = [first];
    let owed = first;
    for (const mark of marks) {
      owed = this.#next.get(owed)?.get(keyOf(mark)) ?? (await this.#after(owed, mark));
      all.push(owed);
    }
    return all;
  }

  async #after(before: Linearizations, mark: Mark): Promise<Linearizations> {
    const after = await afterExchange(before, mark, this.#expectations);
    const siblings = this.#next.get(before);
    if (siblings && this.#next.size < MOST_SHARED) {
      siblings.set(keyOf(mark), after);
      this.#next.set(after, new Map());
    }
    return after;
  }
}

function keyOf(mark: Mark): string {
  invariant(mark.type !== 'recovered', 'a first boot follows no recovery');
  return `${mark.type} ${mark.operation} ${mark.type === 'acknowledged' && mark.isRevocable}`;
}
