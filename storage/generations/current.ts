import { ignoring, StoreError } from '../errors.ts';
import { ABSENT, readFile } from './files.ts';
import { FORMAT, isDigest, parseVersioned } from './manifest.ts';
import type { Pointer } from './manifest.ts';
import { CURRENT, generationName, generationOf, UNFINISHED } from './site.ts';
import type { Site } from './site.ts';

const MAX_BYTES = 4096;

export function encodeCurrent({ generation, manifest }: Pointer): Buffer {
  return Buffer.from(`${JSON.stringify({ format: FORMAT, generation: generationName(generation), manifest })}\n`);
}

function readIfPresent({ fs, dir }: Site): Pointer | undefined {
  const bytes = readFile(fs, `${dir}/${CURRENT}`, ({ size }) => {
    if (size > MAX_BYTES) throw new StoreError('CURRENT_INVALID', `CURRENT is over ${MAX_BYTES} bytes`);
  });
  if (bytes === undefined) return undefined;
  const json = parseVersioned(bytes, CURRENT, 'CURRENT_INVALID');
  const generation = typeof json.generation === 'string' ? generationOf(json.generation) : undefined;
  if (generation !== undefined && isDigest(json.manifest)) return { generation, manifest: json.manifest };
  throw new StoreError('CURRENT_INVALID', 'CURRENT does not name a generation and the digest of its manifest');
}

/**
 * What `CURRENT` names, or nothing if no store was ever completed here. Generation 1 is always empty, and no later one
 * is staged until `CURRENT` is durable: so a later one without `CURRENT` is damage, never an unfinished creation.
 */
export function findCurrent(site: Site): Pointer | undefined {
  const pointer = readIfPresent(site);
  if (pointer) return pointer;
  const names = ignoring(ABSENT, () => site.fs.readdirSync(site.dir)) ?? [];
  const unfinished = names.includes(UNFINISHED);
  if (!unfinished && !names.some((name) => (generationOf(name) ?? 0) > 1)) return undefined;
  // Another process may have created the store between the two looks.
  const late = readIfPresent(site);
  if (late) return late;
  const fault = unfinished
    ? 'is a backup or salvage that has not finished; if it was stopped, run it again'
    : 'holds generations but no CURRENT; restore it from a backup';
  throw new StoreError('CURRENT_MISSING', `${site.dir} ${fault}`);
}

export function readCurrent(site: Site): Pointer {
  const pointer = findCurrent(site);
  if (pointer) return pointer;
  throw new StoreError('NOT_A_STORE', `${site.dir} holds no store; create one with "powercut store init"`);
}
