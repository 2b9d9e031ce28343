import { unnumbered } from '../../base/numbering.ts';
import type { Disk } from '../../faults/disk/disk.ts';
import { nameOf } from '../../faults/disk/effects.ts';

const WORD = /[a-z#]+/gi;

function wordsOf({ log }: Disk): Set<string> {
  const paths = new Set(log.effects.flatMap((effect) => [effect.path, nameOf(effect)]));
  return new Set([...paths].flatMap((path) => unnumbered(path).match(WORD) ?? []));
}

/** Gives a path without what varies between temporary or numbered names. */
export class Shapes {
  /** Whether calls at one site are one call to fix. A native program may make all its writes at one, such as a shell's. */
  readonly sitesTellCalls: boolean;
  /** The numbers of the workloads whose runs were compared. */
  readonly compared: Set<number> = new Set();
  readonly #steady: Set<string>;
  #isRandom = false;

  constructor(prepared: Disk, sitesTellCalls = true) {
    this.sitesTellCalls = sitesTellCalls;
    this.#steady = wordsOf(prepared);
  }

  /** The letters that `mkstemp` draws look like any word. Only two runs of the same operations tell them apart. */
  compare(one: Disk, other: Disk): void {
    const again = wordsOf(other);
    for (const word of wordsOf(one)) {
      if (again.has(word)) this.#steady.add(word);
      else this.#isRandom = true;
    }
  }

  of(path: string): string {
    const shape = unnumbered(path);
    return this.#isRandom ? shape.replaceAll(WORD, (word) => (this.#steady.has(word) ? word : '#')) : shape;
  }
}
