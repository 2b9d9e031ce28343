/**
 * What a verdict must own up to. Any part of the engine adds a caveat by its code, and only a report turns it into a
 * line of text, so nothing ever has to recognise one by its wording.
 */

/**
 * Where a report lists each caveat. One that is `unexplored` can have changed the verdict, so a pass with it is not
 * exhaustive. `both` are also among the warnings, where programs written against the first release look for them.
 */
export const CAVEATS = {
  'unknown-field': 'warning',
  'fault-unused': 'warning',
  'fault-not-reached': 'unexplored',
  'hidden-state': 'unexplored',
  expiry: 'unexplored',
  'timer-never-fired': 'unexplored',
  'too-many-orders': 'unexplored',
  'real-timing': 'unexplored',
  'leftover-mixes': 'unexplored',
  'late-skips': 'unexplored',
  'merged-orders': 'warning',
  'learned-along': 'warning',
  'some-orders': 'warning',
  'recovery-orders': 'warning',
  'constant-state': 'both',
  'volatile-values': 'both',
  'unexplained-failures': 'both',
  'uneven-recordings': 'both',
  'outlives-reboot': 'both',
  'ran-under-strace': 'warning',
  'weak-guard': 'warning',
  'depth-unused': 'unexplored',
  'files-not-compared': 'unexplored',
  'files-vary': 'unexplored',
  'files-undecided': 'unexplored',
  'real-write': 'both',
  'real-process': 'both',
  'replay-unwritten': 'warning',
  'home-switched-on': 'warning',
  'flush-option-ignored': 'warning',
  'other-platform': 'unexplored',
  'addon-given-path': 'unexplored',
  spin: 'both',
  polling: 'warning',
  'shared-socket': 'unexplored',
  'foreign-handles': 'unexplored',
  'never-overlapped': 'warning',
  'native-plain-errors': 'both',
  'native-unreachable-call': 'both',
  'native-unseen-reads': 'both',
  'native-io-uring': 'both',
  'native-timeout': 'unexplored',
  'native-recovery-errors': 'unexplored',
  'native-one-order': 'unexplored',
  'native-mapped-stores': 'unexplored',
  'native-left-running': 'unexplored',
  'native-unknown-call': 'unexplored',
  'native-boot-id': 'unexplored',
  'native-assumed-scratch': 'unexplored',
} as const satisfies Record<string, 'warning' | 'unexplored' | 'both'>;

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

  /** Runs work that has no part in the verdict, and forgets what it adds. */
  async ignoring<Result>(work: () => Promise<Result>): Promise<Result> {
    const before = new Set(this.#byText.keys());
    const result = await work();
    for (const text of this.#byText.keys()) if (!before.has(text)) this.#byText.delete(text);
    return result;
  }

  get warnings(): string[] {
    return this.#listedAs('warning').map(({ text }) => text);
  }

  get unexplored(): Caveat[] {
    return this.#listedAs('unexplored');
  }

  #listedAs(list: string): Caveat[] {
    return [...this].filter(({ code }) => [list, 'both'].includes(CAVEATS[code]));
  }

  hasAny(codes: readonly CaveatCode[]): boolean {
    return [...this].some(({ code }) => codes.includes(code));
  }

  [Symbol.iterator](): Iterator<Caveat> {
    return this.#byText.values();
  }
}
