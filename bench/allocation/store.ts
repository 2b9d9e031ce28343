import fs from 'node:fs';
import { tmpdir } from 'node:os';
import type * as Storage from '../../storage/index.ts';

export const uuid = (number: number): string => `00000000-0000-4000-8000-${String(number).padStart(12, '0')}`;

export interface Tallies {
  flushes: number;
  bytes: number;
}

export function transaction(number: number, nodes: number): { id: string; mutations: Storage.Mutation[] } {
  const mutations = Array.from({ length: nodes }, (_, at): Storage.Mutation => {
    return { op: 'createNode', id: uuid(number * 1000 + at), labels: ['Person'], properties: { name: 'Ada' } };
  });
  return { id: `transaction-${number}`, mutations };
}

/** A new store on the real disk, with a fixed clock, whose flushes are counted and not made. */
export async function withStore<Result>(
  { openStore }: typeof Storage,
  work: (store: Storage.Store, tallies: Tallies) => Promise<Result>,
): Promise<Result> {
  const tallies = { flushes: 0, bytes: 0 };
  const flush = (): void => {
    tallies.flushes++;
  };
  const writeSync = (descriptor: number, bytes: Uint8Array, offset?: number, length?: number, at?: number): number => {
    const written = fs.writeSync(descriptor, bytes, offset, length, at);
    tallies.bytes += written;
    return written;
  };
  const counting = { ...fs, fsyncSync: flush, fdatasyncSync: flush, writeSync } as unknown as Storage.FileSystem;
  const dir = fs.mkdtempSync(`${tmpdir()}/powercut-gate-`);
  try {
    const store = await openStore(dir, { fs: counting, locks: false, admission: false, clock: () => 1.9e12 });
    const result = await work(store, tallies);
    await store.close();
    return result;
  } finally {
    fs.rmSync(dir, { recursive: true });
  }
}

/** A ring of `size` nodes and `size` edges. Half is in the base, and half in a run. */
export async function commitRing(store: Storage.Store, size: number): Promise<void> {
  const nodes = transaction(0, size).mutations;
  const edges = nodes.map((_, at): Storage.Mutation => {
    return {
      op: 'createEdge',
      id: uuid(size + at),
      from: uuid(at),
      to: uuid((at + 1) % size),
      type: 'NEXT',
      properties: { at },
    };
  });
  const half = size / 2;
  await store.commit({ id: 'base', mutations: [...nodes.slice(0, half + 1), ...edges.slice(0, half)] }, { bulk: true });
  await store.commit({ id: 'run', mutations: [...nodes.slice(half + 1), ...edges.slice(half)] });
}
