import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { memfs } from 'memfs';
import { onTestFinished, vi } from 'vitest';
import { observe, uuid } from '../../scenarios/store/reference.ts';
import { openStore } from '../../storage/index.ts';
import type { Mutation, Store, StoreOptions } from '../../storage/index.ts';

export { uuid };

export function scratch() {
  const dir = fs.mkdtempSync(`${tmpdir()}/powercut-store-`);
  onTestFinished(() => fs.rmSync(dir, { recursive: true, force: true }));
  return dir;
}

/** A store on the real disk, wherever the temporary folder is. */
export async function openReal(dir: string, options: StoreOptions = {}) {
  const store = await openStore(dir, { waiveDurability: true, ...options });
  onTestFinished(() => store.close());
  return store;
}

/** A volume in memory that outlives its handles, with the store at /s. */
export function volume() {
  const disk = memfs().fs as unknown as typeof fs;
  const open = (options: StoreOptions = {}) => openStore('/s', { fs: disk, clock: () => 1000, ...options });
  return { disk, open };
}

export function stateOf(store: Store, checkpoint?: string) {
  const snapshot = store.snapshot({ checkpoint });
  try {
    return observe(snapshot);
  } finally {
    snapshot.close();
  }
}

export const node = (n: number, properties = {}): Mutation => ({
  op: 'createNode',
  id: uuid(n),
  labels: ['N'],
  properties,
});
export const edge = (n: number, from: number, to: number, type = 'E'): Mutation => ({
  op: 'createEdge',
  id: uuid(n),
  from: uuid(from),
  to: uuid(to),
  type,
});
export const tx = (id: string, ...mutations: Mutation[]) => ({ id, mutations });
export const sha256 = (bytes: Uint8Array | string) => createHash('sha256').update(bytes).digest('hex');
export const generations = (dir: string, disk = fs) => disk.readdirSync(dir).filter((name) => name.startsWith('gen-'));

export function currentPath(dir: string, disk = fs) {
  return `${dir}/${JSON.parse(disk.readFileSync(`${dir}/CURRENT`, 'utf8')).generation}`;
}

/** The code of the error that a call ends in, or 'ok'. */
export async function codeOf(call: () => unknown) {
  try {
    await call();
    return 'ok';
  } catch (error) {
    const { name, code, limit } = error as { name: string; code: string; limit?: string };
    if (name !== 'StoreError') throw error;
    return limit ? `${code} ${limit}` : code;
  }
}

/** Runs a command in this process. */
export async function capture(command: (args: string[]) => Promise<number>, ...args: string[]) {
  const output = { stdout: '', stderr: '' };
  const spies = (['stdout', 'stderr'] as const).map((name) =>
    vi.spyOn(process[name], 'write').mockImplementation((text) => ((output[name] += String(text)), true)),
  );
  try {
    const status = await command(args);
    return { status, ...output };
  } finally {
    for (const spy of spies) spy.mockRestore();
  }
}
