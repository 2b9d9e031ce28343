import seedrandom from 'seedrandom';

/** Numbers in [0, 1) that depend on the key alone. */
export function randomStream(...key: (string | number)[]): () => number {
  const generator = seedrandom.alea(JSON.stringify(key));
  return () => generator.double();
}
