import { StoreError } from './errors.ts';
import type { Generation } from './generations/load.ts';
import { View } from './graph/view.ts';

/** A view of one generation, which is kept from collection until the snapshot or its store is closed. */
export class Snapshot extends View {
  readonly generation: number;
  /** How many transactions the snapshot holds. */
  readonly sequence: number;
  readonly #close: () => void;

  constructor(generation: Generation, checkStoreOpen: () => void, release: () => void) {
    let held: Generation | undefined = generation;
    super(() => {
      checkStoreOpen();
      if (held) return held;
      throw new StoreError('CLOSED', 'the snapshot is closed');
    });
    this.generation = generation.manifest.generation;
    this.sequence = generation.manifest.sequence;
    this.#close = () => {
      if (held) release();
      held = undefined;
    };
  }

  close(): void {
    this.#close();
  }

  [Symbol.dispose](): void {
    this.close();
  }
}
