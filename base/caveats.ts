/**
 * What a verdict must own up to. Any part of the engine adds a caveat by its code, and only a report turns it into a
 * line of text, so nothing ever has to recognise one by its wording.
 */

/** Where a report lists each caveat. */
export const CAVEATS = {
  'unknown-field': 'warning',
  'fault-unused': 'warning',
  'constant-state': 'warning',
  'volatile-values': 'warning',
  'unexplained-failures': 'warning',
  'uneven-recordings': 'warning',
  'outlives-reboot': 'warning',
  'real-write': 'warning',
  'real-process': 'warning',
  'flush-option-ignored': 'warning',
  spin: 'warning',
  'native-plain-errors': 'warning',
  'native-unreachable-call': 'warning',
  'native-unseen-reads': 'warning',
  'native-io-uring': 'warning',
} as const;

export type CaveatCode = keyof typeof CAVEATS;

export interface Caveat {
  readonly code: CaveatCode;
  readonly text: string;
  /** The subject's `file:line`, where one is to blame. */
  readonly site?: string | undefined;
}

/** Caveats in the order of first mention. Each text stands once. */
export class Caveats implements Iterable<Caveat> {
  readonly #byText = new Map<string, Caveat>();

  addAll(caveats: Iterable<Caveat>): void {
    for (const { code, text, site } of caveats) this.add(code, text, site);
  }

  add(code: CaveatCode, text: string, site?: string): void {
    if (!this.#byText.has(text)) this.#byText.set(text, { code, text, site });
  }

  get size(): number {
    return this.#byText.size;
  }

  [Symbol.iterator](): Iterator<Caveat> {
    return this.#byText.values();
  }
}
