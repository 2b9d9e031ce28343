import { createRequire } from 'node:module';
import type seedrandom from 'seedrandom';

// Importing the package whole would load six more generators at every start.
const alea = createRequire(import.meta.url)('seedrandom/lib/alea.js') as typeof seedrandom.alea;

/** Numbers in [0, 1) that depend on the key alone. */
export function randomStream(...key: (string | number)[]): () => number {
  const generator = alea(JSON.stringify(key));
  return () => generator.double();
}
