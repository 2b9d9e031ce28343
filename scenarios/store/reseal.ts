import { createHash } from 'node:crypto';
import type * as nodeFs from 'node:fs';
import { encodeCurrent } from '../../storage/generations/current.ts';
import { filesOf } from '../../storage/generations/manifest.ts';
import type { Manifest } from '../../storage/generations/manifest.ts';

type Writable<T> = { -readonly [K in keyof T]: Writable<T[K]> };
export type ManifestEdit = (manifest: Writable<Manifest>, generationPath: string) => void;

const sha256 = (bytes: Uint8Array | string): string => createHash('sha256').update(bytes).digest('hex');

/** Makes the manifest and `CURRENT` vouch for whatever a generation now holds, as no correct writer would. */
export function reseal(fs: typeof nodeFs, dir: string, edit: ManifestEdit = () => {}, pointer = 'CURRENT'): void {
  const { generation } = JSON.parse(fs.readFileSync(`${dir}/${pointer}`, 'utf8')) as { generation: string };
  const path = `${dir}/${generation}`;
  const manifest = JSON.parse(fs.readFileSync(`${path}/MANIFEST`, 'utf8')) as Writable<Manifest>;
  const number = manifest.generation;
  edit(manifest, path);
  for (const entry of filesOf(manifest)) {
    if (!fs.existsSync(`${path}/${entry.path}`)) continue;
    const bytes = fs.readFileSync(`${path}/${entry.path}`);
    Object.assign(entry, { bytes: bytes.length, sha256: sha256(bytes) });
  }
  const text = `${JSON.stringify(manifest)}\n`;
  fs.writeFileSync(`${path}/MANIFEST`, text, { flush: true });
  fs.writeFileSync(`${dir}/${pointer}`, encodeCurrent({ generation: number, manifest: sha256(text) }), { flush: true });
}
