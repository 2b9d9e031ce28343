import { createRequire } from 'node:module';
import type seedrandom from 'seedrandom';
import { present } from './invariant.ts';

// Importing the package whole would load six more generators at every start.
const alea = createRequire(import.meta.url)('seedrandom/lib/alea.js') as typeof seedrandom.alea;

/** Numbers in [0, 1) that depend on the key alone. */
export function randomStream(...key: (string | number)[]): () => number {
  const generator = alea(JSON.stringify(key));
  return () => generator.double();
}

export function drawn<T>(items: readonly T[], random: () => number): T {
  return present(items[Math.floor(random() * items.length)], 'there is something to draw from');
}

/** Shuffles in place. */
export function shuffled<T>(items: T[], random: () => number): T[] {
  for (let place = items.length - 1; place > 0; place--) {
    const other = Math.floor(random() * (place + 1));
    [items[place], items[other]] = [items[other] as T, items[place] as T];
  }
  return items;
}
